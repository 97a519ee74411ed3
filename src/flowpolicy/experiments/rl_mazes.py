"""Every method on the rewarded mazes; and, for the long pipeline, one change at a time."""

from itertools import chain
from typing import Any

from flowpolicy.experiments.results import Rows
from flowpolicy.experiments.reward_study import RewardStudy
from flowpolicy.experiments.rl_demos import experience
from flowpolicy.experiments.runs import Run
from flowpolicy.parallel import spread
from flowpolicy.settings import Real
from flowpolicy.tasks.maze.rewarded import TASKS, RewardedName


class RLMazes(RewardStudy):
    part = "rl_mazes"

    tasks: tuple[RewardedName, ...]

    def maze_run(self, task: str, method: str, seed: int = 0) -> Run:
        return self.run(task, method, seed, like=task)

    def compare(self) -> Rows:
        names = [*self.methods, *self.variants]
        runs = [self.maze_run(task, name, seed) for task in self.tasks for seed in range(self.seeds) for name in names]
        return list(chain(*spread(self._compared, runs)))

    def _compared(self, run: Run) -> Rows:
        return self.train_and_score(run, experience(run.task), TASKS[run.task], curve=run.method in self.methods)


class RLChanges(RLMazes):
    part = "rl_changes"

    etas: tuple[Real, ...]
    eta_tasks: tuple[RewardedName, ...]

    def measure(self) -> Rows:
        """The variants, and then GFP at each temperature."""
        runs = [self.maze_run(task, "gfp", seed) for task in self.eta_tasks for seed in range(self.seeds)]
        trials = [(run, {"eta": eta}) for run in runs for eta in self.etas]
        return [*self.compare(), *chain(*spread(self._tried, trials))]

    def _tried(self, trial: tuple[Run, dict[str, Any]]) -> Rows:
        return self.tried(*trial, experience(trial[0].task), TASKS[trial[0].task])
