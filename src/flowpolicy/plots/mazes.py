"""Paths and variance, drawn over the mazes' walls."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from flowpolicy.data.episodes import Episodes
from flowpolicy.experiments.maze_demos import paths
from flowpolicy.experiments.variance import first_variance
from flowpolicy.plots.theme import GREEN, colour, label
from flowpolicy.policy import Policy
from flowpolicy.tasks.maze import TASKS, rewarded
from flowpolicy.tasks.maze.physics import GOAL_RADIUS


def draw_maze(panel: Axes, task: str, ends: bool = True) -> None:
    grid = (TASKS | rewarded.TASKS)[task].grid
    panel.imshow(grid.walls.T, origin="lower", cmap=ListedColormap(["white", "0.82"]))
    if ends:
        panel.add_patch(plt.Circle(grid.goal, GOAL_RADIUS, color=GREEN, alpha=0.3, linewidth=0))
        for mark, cell in {"S": grid.start, "G": grid.goal}.items():
            panel.text(
                *cell,
                mark,
                ha="center",
                va="center",
                fontweight="bold",
                fontsize=8,
                zorder=5,
                path_effects=[withStroke(linewidth=2, foreground="white")],
            )
    panel.set(xticks=[], yticks=[])
    panel.spines[:].set_visible(False)


def draw_paths(panel: Axes, episodes: Episodes, method: str, count: int | None = None) -> None:
    lines = LineCollection(paths(episodes)[:count], colors=colour(method), linewidths=0.7, alpha=0.45, rasterized=True)
    panel.add_collection(lines, autolim=False)


def demonstrations_and_variance(demonstrations: Mapping[str, Episodes], policies: Mapping[str, Policy]) -> Figure:
    """The paper's Figure 2."""
    figure, panels = plt.subplots(2, len(policies), figsize=(2.3 * len(policies) + 1, 4.6), squeeze=False)
    for (task, policy), (above, below) in zip(policies.items(), panels.T, strict=True):
        for panel in (above, below):
            draw_maze(panel, task, ends=not TASKS[task].random_target)
        draw_paths(above, demonstrations[task], "demonstrator")
        above.set_title(task)
        variance, points = first_variance(policy, demonstrations[task]), np.concatenate(paths(demonstrations[task]))
        order = variance.argsort()
        shades = (variance[order] - variance.min()) / np.ptp(variance)
        marks = below.scatter(*points[order].T, c=shades, s=2, cmap="viridis", linewidths=0, rasterized=True)
    panels[0, 0].set_ylabel("Scripted demonstrations")
    panels[1, 0].set_ylabel("RF-POLICY's variance")
    figure.colorbar(marks, ax=panels[1], label="Variance, 0-1 in each maze", pad=0.01)
    return figure


def trajectories(rollouts: Mapping[str, Mapping[str, Episodes]], methods: Sequence[str], count: int) -> Figure:
    """The paper's Figure 4: a row for each maze, a column for each method."""
    size = 2 * len(methods), 1.85 * len(rollouts) + 0.3
    figure, panels = plt.subplots(len(rollouts), len(methods), figsize=size, squeeze=False)
    for (task, by_method), row in zip(rollouts.items(), panels, strict=True):
        for method, panel in zip(methods, row, strict=True):
            draw_maze(panel, task)
            draw_paths(panel, by_method[method], method, count)
        row[0].set_ylabel(task)
    for method, panel in zip(methods, panels[0], strict=True):
        panel.set_title(label(method))
    return figure
