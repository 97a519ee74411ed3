"""What the rollout loop needs of a task, and of whoever acts in it."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from flowpolicy.data.features import Features
from flowpolicy.data.layout import Layout
from flowpolicy.errors import InputError


class Environments(Protocol):
    """A batch of episodes."""

    observations: np.ndarray

    def step(self, rows: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Advances these episodes, and gives each one's score so far and whether it has succeeded."""

    def render(self, row: int) -> np.ndarray:
        """An RGB frame."""


class Agent(Protocol):
    """A policy or a demonstrator."""

    history: int
    execute: int

    def decide(self, rows: np.ndarray, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A chunk for each of these episodes, and the network calls that it took."""


class Task:
    """Importing a task needs no simulator, so a policy with its features loads anywhere. Starting it does."""

    name: str
    observation_size: int
    action_size: int
    max_steps: int
    steps_per_second: int
    features: Features
    settings: Mapping[str, Any]
    """What `train(task=...)` starts from."""

    def start(self, seeds: Sequence[int]) -> Environments:
        raise NotImplementedError

    def check_fits(self, layout: Layout, what: str) -> None:
        if (layout.observation, layout.action) != ((self.observation_size,), self.action_size):
            raise InputError(
                f"{what} has observations of shape {layout.observation} and {layout.action} action dimensions, "
                f"but the task {self.name} has ({self.observation_size},) and {self.action_size}."
            )
