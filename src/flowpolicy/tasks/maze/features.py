"""What every method is told of the mazes with a random target."""

import numpy as np
import torch
from torch import Tensor

from flowpolicy.data.episodes import Episodes
from flowpolicy.data.features import Actions, Features, Windows
from flowpolicy.tasks.maze.physics import GOAL, GOAL_RADIUS, POSITION


class Hindsight(Features):
    def extend(self, episodes: Episodes) -> Episodes:
        """The start of a shortest route is a shortest route to each waypoint on it."""
        assert isinstance(episodes.observations, np.ndarray)
        parts = []
        for states, actions in zip(episodes.split(episodes.observations), episodes.split(episodes.actions), strict=True):
            for waypoint in np.unique(actions, axis=0):
                arrivals = np.flatnonzero(np.linalg.norm(states[:, POSITION] - waypoint, axis=1) <= GOAL_RADIUS)
                if end := arrivals[0] if len(arrivals) else len(states):
                    relabelled = states[:end].copy()
                    relabelled[:, GOAL] = waypoint
                    parts.append(Episodes(relabelled, actions[:end], np.array([end])))
        return Episodes.join(parts)
