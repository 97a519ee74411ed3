"""Pictures of the toy problems."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm

from flowpolicy.data.episodes import Episodes
from flowpolicy.experiments.toy import SIDES, trace
from flowpolicy.plots.theme import colour, label
from flowpolicy.policy import Policy

STATES = (-0.5, 0.25, 0.9)
SAMPLES = 600


def fork(demonstrations: Episodes, policies: Mapping[str, Policy]) -> Figure:
    """The paper's Figure 1: each method's samples, then its paths from noise to action at three states."""
    figure, panels = plt.subplots(len(policies), 1 + len(STATES), figsize=(11, 2.6 * len(policies)), sharex="col")
    states, noise = np.linspace(-1, 1, SAMPLES), norm.ppf(np.linspace(0.04, 0.96, 12))
    for (method, policy), (samples, *others) in zip(policies.items(), panels, strict=True):
        samples.scatter(
            demonstrations.observations, demonstrations.actions, s=30, color="0.85", label="Data", rasterized=True
        )
        actions = policy.plan(states[:, None, None], seed=0).actions
        samples.scatter(states, actions.ravel(), s=4, color=colour(method), label=label(method))
        samples.set(ylabel="Action y", ylim=(-1.2, 1.2))
        samples.legend(frameon=False, loc="upper left")
        for panel, state in zip(others, STATES, strict=True):
            paths = trace(policy, np.full(len(noise), state), noise)
            panel.plot(np.linspace(0, 1, len(paths)), paths, color=colour(method))
            panel.set(title=f"{label(method)}, x = {state}", ylabel="z (standard deviations of y)", ylim=(-3.2, 3.2))
    for panel, name in zip(panels[-1], ["State x", *["Time, from noise to action"] * len(STATES)], strict=True):
        panel.set_xlabel(name)
    return figure


def modes(demonstrations: Mapping[str, Episodes], policies: Mapping[str, Mapping[str, Policy]]) -> Figure:
    """A row for each method, a column for each problem, at the states with modes."""
    size = 2.7 * len(demonstrations), 2.3 * len(policies)
    figure, panels = plt.subplots(len(policies), len(demonstrations), figsize=size, sharex=True, sharey=True)
    for (method, by_task), row in zip(policies.items(), panels, strict=True):
        for (task, episodes), panel in zip(demonstrations.items(), row, strict=True):
            actions, nfe = by_task[task].plan(np.linspace(*SIDES["two_modes"], SAMPLES)[:, None, None], seed=0)
            panel.scatter(
                *episodes.actions[episodes.actions.any(axis=1)].T, s=6, color="0.85", linewidths=0, rasterized=True
            )
            panel.scatter(*actions[:, 0].T, s=6, color=colour(method), alpha=0.5, linewidths=0, rasterized=True)
            panel.set(title=f"{task.replace('_', ' ')}: {nfe.mean():.2f} NFE", aspect="equal")
        row[0].set_ylabel(f"{label(method)}\nAction, second entry")
    for panel in panels[-1]:
        panel.set_xlabel("Action, first entry")
    return figure
