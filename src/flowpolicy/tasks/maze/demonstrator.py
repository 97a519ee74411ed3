"""The scripted demonstrator: it plans a route, jitters the waypoints, and heads for each in turn."""

from collections.abc import Sequence

import numpy as np

from flowpolicy.tasks.maze.physics import POSITION, Balls

REACHED = 0.1


class Demonstrator:
    history = execute = 1

    def __init__(self, balls: Balls, seeds: Sequence[int], jitters: Sequence[float]) -> None:
        """Episodes take the noise levels in turn."""
        routes = []
        for seed, start, goal in zip(seeds, balls.observations[:, POSITION], balls.goals, strict=True):
            random, jitter = np.random.default_rng([seed, 2]), jitters[seed % len(jitters)]
            cells = balls.grid.plan(tuple(start.round().astype(int)), tuple(goal.round().astype(int)), random)
            routes.append([*(cell + random.uniform(-jitter, jitter, 2) for cell in cells[:-1]), goal])
        longest = max(map(len, routes))
        self.waypoints = np.array([route + route[-1:] * (longest - len(route)) for route in routes])
        self.passed = np.zeros(len(routes), int)

    def decide(self, rows: np.ndarray, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distance = np.linalg.norm(self.waypoints[rows, self.passed[rows]] - windows[:, -1, POSITION], axis=1)
        self.passed[rows] += distance < REACHED
        return self.waypoints[rows, self.passed[rows], None], np.zeros(len(rows), int)
