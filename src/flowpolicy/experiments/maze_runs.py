"""Which policies the maze experiments train."""

from typing import Literal

from flowpolicy.experiments.maze_demos import demonstrations
from flowpolicy.experiments.runs import Run
from flowpolicy.experiments.study import Study
from flowpolicy.parallel import spread
from flowpolicy.tasks.maze import TASKS

METHODS = ("ddim", "ddim_fair", "bc", "rf1", "rf2", "rf_policy", "ours")
ABLATIONS = ("rf_policy_joint",)  # The paper's tables are of the mazes with a fixed target.
SNAPSHOTS = (1 / 80, 1 / 40, 1 / 20, 1 / 8, 1 / 2)  # Where the learning curve is measured, besides its end.


class MazeRuns(Study):
    part = "maze_runs"

    tasks: tuple[Literal["maze1", "maze2", "maze3", "maze4", "maze5", "maze6"], ...]

    def maze_run(self, task: str, method: str, seed: int = 0) -> Run:
        return self.run(task, method, seed, like=task)

    def runs(self) -> list[Run]:
        return [
            self.maze_run(task, method, seed)
            for task in self.tasks
            for seed in range(self.seeds)
            for method in METHODS + (() if TASKS[task].random_target else ABLATIONS)
        ]

    def train(self) -> None:
        spread(_train, self.runs())


def _train(run: Run) -> None:
    run.train(demonstrations(run.task), SNAPSHOTS)
