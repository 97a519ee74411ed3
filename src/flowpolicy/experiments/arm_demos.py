"""The arm tasks' scripted demonstrations, stored under RoboMimic's observation keys."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from flowpolicy import rollout
from flowpolicy.data.episodes import Episodes
from flowpolicy.data.formats import load_episodes
from flowpolicy.data.layout import Layout
from flowpolicy.experiments.parameters import Parameters, project_root
from flowpolicy.parallel import spread
from flowpolicy.settings import Positive
from flowpolicy.tasks.arms import TASKS, Arm
from flowpolicy.tasks.arms.demonstrator import SCRIPTS
from flowpolicy.tasks.arms.scenes import HAND

Setting = Literal["lift_ph", "lift_mh", "can_ph", "can_mh", "square_ph", "square_mh", "two_sided_pick"]


class ArmDemos(Parameters):
    part = "arm_demos"

    attempts: dict[Setting, Positive]
    """Episodes to run. Those that fail are dropped, as in RoboMimic."""

    def record(self) -> dict[str, Episodes]:
        jobs = [(name, seeds) for name, count in self.attempts.items() for seeds in TASKS[name].batches(range(count))]
        done = spread(_attempt, jobs)
        for task in self.attempts:
            tried = rollout.Rollouts.join([part for (name, _), part in zip(jobs, done, strict=True) if name == task])
            by_key(TASKS[task], tried.episodes.select(tried.success)).save(_file(task, self.scale))
        return {task: demonstrations(task, self.scale) for task in self.attempts}


def demonstrate(arm: Arm, seeds: Sequence[int], start: int | None = None) -> rollout.Rollouts:
    """Each start is shown with every strategy. With `start`, all episodes begin as the one with that seed does."""
    strategies = len(SCRIPTS[arm.scene])
    starts = [seed // strategies * strategies if start is None else start for seed in seeds]
    return rollout.run(arm.demonstrator(seeds), arm.start(starts), arm.max_steps)


def by_key(arm: Arm, episodes: Episodes) -> Episodes:
    rows = states(episodes).astype(np.float32)
    parts = np.split(rows, np.cumsum(list(arm.scene.keys.values()))[:-1], axis=1)
    observations = dict(zip(arm.scene.keys, parts, strict=True))
    actions = episodes.actions.astype(np.float32)
    return Episodes(observations, actions, episodes.episode_ends, episodes.rewards, episodes.terminals)


def demonstrations(task: str, scale: str) -> Episodes:
    return load_episodes(_file(task, scale))


def states(episodes: Episodes) -> np.ndarray:
    """The observations as one array, whether or not they are held by key."""
    return Layout.of(episodes).state(episodes.observations, "steps")


def paths(episodes: Episodes) -> list[np.ndarray]:
    """The hand's positions in each episode."""
    return episodes.split(states(episodes)[:, HAND])


def _attempt(job: tuple[str, Sequence[int]]) -> rollout.Rollouts:
    return demonstrate(TASKS[job[0]], job[1])


def _file(task: str, scale: str) -> Path:
    return project_root() / "demos" / "arms" / ("smoke" if scale == "smoke" else "") / f"{task}.npz"
