"""What every method is told of the mazes."""

import numpy as np
import torch
from torch import Tensor

from flowpolicy.data.episodes import Episodes
from flowpolicy.data.features import Actions, Features, Windows
from flowpolicy.tasks.maze.physics import GOAL, GOAL_RADIUS, POSITION


class BallFrame(Features):
    """For a fixed target. Steering is the same in every cell, so the ball is shown its place within the cell."""

    def observe(self, windows: Windows) -> Tensor:
        phases = [torch.pi * wave * windows[:, -1, POSITION] for wave in (1, 2)]
        return torch.cat([windows.flatten(1), *map(torch.sin, phases), *map(torch.cos, phases)], dim=1)

    def to_frame(self, actions: Actions, windows: Windows) -> Actions:
        return actions - windows[:, -1:, POSITION]

    def from_frame(self, actions: Actions, windows: Windows) -> Actions:
        return actions + windows[:, -1:, POSITION]


class Hindsight(Features):
    """For a random target. Positions stay absolute, since the route depends on both the ball and the goal."""

    def extend(self, episodes: Episodes) -> Episodes:
        """The start of a shortest route is a shortest route to each waypoint on it."""
        assert isinstance(episodes.observations, np.ndarray)
        parts = []
        for states, actions in zip(
            episodes.split(episodes.observations), episodes.split(episodes.actions), strict=True
        ):
            for waypoint in np.unique(actions, axis=0):
                arrivals = np.flatnonzero(np.linalg.norm(states[:, POSITION] - waypoint, axis=1) <= GOAL_RADIUS)
                if end := arrivals[0] if len(arrivals) else len(states):
                    relabelled = states[:end].copy()
                    relabelled[:, GOAL] = waypoint
                    parts.append(Episodes(relabelled, actions[:end], np.array([end])))
        return Episodes.join(parts)
