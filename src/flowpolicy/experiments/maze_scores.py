"""Scores every sampler of every maze policy, and the demonstrator, on the same episodes."""

from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, compress
from typing import Any

import numpy as np

from flowpolicy import metrics, rollout
from flowpolicy.experiments.maze_demos import MazeDemos, demonstrations, paths
from flowpolicy.experiments.maze_runs import MazeRuns
from flowpolicy.experiments.parameters import Parameters
from flowpolicy.experiments.results import Rows, rows_of, write_csv
from flowpolicy.experiments.runs import Run, remembered
from flowpolicy.experiments.study import episodes_for
from flowpolicy.experiments.variance import first_variance
from flowpolicy.parallel import spread
from flowpolicy.policy import Policy
from flowpolicy.settings import Positive, Seed
from flowpolicy.tasks.maze import TASKS, Maze
from flowpolicy.tasks.maze.grid import route_of

Samplers = dict[str, dict[str, Any]]

DIVERSITY_ROLLOUTS = 50  # The score grows with their number.


def _at_steps(method: str, *counts: int) -> Samplers:
    return {f"{method}_{count}step": {"solver_steps": count} for count in counts}


SAMPLERS: dict[str, Samplers] = {"ddim": {"ddpm": {"method": "ddpm"}}, "rf_policy": {"euler2": {"solver_steps": 2}}}
"""For a trained method, the other ways to sample it, by their names in the results."""
SWEEPS: dict[str, Samplers] = {
    "ddim": _at_steps("ddim", 1, 3, 5, 20),
    "ddim_fair": _at_steps("ddim_fair", 1, 2, 3),
    "rf1": _at_steps("rf1", 1, 2, 3, 5, 20),
    "rf2": _at_steps("rf2", 5, 20),
    "rf_policy": {f"rf_policy_share{share}": {"one_step_share": share / 100} for share in (30, 50, 90)},
}
"""More of them, for the mazes with a fixed target."""


@dataclass(frozen=True)
class Reference:
    """The demonstrations that diversity is measured against."""

    paths: list[np.ndarray]
    radius: float


@cache
def reference(demos: MazeDemos, task: str) -> Reference:
    """Where the target is random, no two demonstrations share their ends, so new ones are made from S to G."""
    maze = TASKS[task]
    if maze.random_target:
        episodes = demos.demonstrate(maze, range(demos.count), maze.fixed_start(demos.count)).episodes
    else:
        episodes = demonstrations(task)
    return Reference(paths(episodes), metrics.diversity_radius(paths(episodes)))


class MazeScores(Parameters):
    part = "maze_scores"

    first_seed: Seed
    episodes: Positive
    """From random starts, for success and NFE; and as many again from the fixed start, for route entropy."""
    curve_episodes: Positive
    """At each earlier point of a learning curve."""

    def write(self, study: MazeRuns, demos: MazeDemos) -> None:
        """Writes mazes.csv; the learning curves and the costs, whose times vary, get files of their own."""
        runs = study.runs()
        rows = list(chain(*spread(partial(self._remembered_scores, demos), runs)))
        for task in study.tasks:
            rows += chain(*(self._score_demonstrator(demos, task, seed) for seed in range(study.seeds)))
        write_csv(self.results_file("mazes"), (row for row in rows if "step" not in row))
        write_csv(self.results_file("maze_curves"), (row for row in rows if "step" in row))
        costs = (rows_of(run.labels, run.costs()) for run in runs)
        write_csv(self.results_file("maze_costs"), chain(*costs))

    def episode_seeds(self, seed: int) -> range:
        return episodes_for(seed, self.first_seed, self.episodes)

    def from_fixed_start(self, policy: Policy, maze: Maze, seed: int = 0) -> rollout.Rollouts:
        agent = rollout.PolicyAgent(policy, self.episode_seeds(seed))
        return rollout.run(agent, maze.fixed_start(self.episodes), maze.max_steps)

    def _remembered_scores(self, demos: MazeDemos, run: Run) -> Rows:
        key = run.record["key"], run.labels, self, demos
        return remembered(key, partial(self._score_run, demos, run))

    def _score_run(self, demos: MazeDemos, run: Run) -> Rows:
        sweep = {} if TASKS[run.task].random_target else SWEEPS.get(run.method, {})
        rows = []
        for name, changes in [(run.method, {}), *SAMPLERS.get(run.method, {}).items(), *sweep.items()]:
            rows += (scores := self._score_sampler(demos, run, name, changes))
            if run.method == "rf_policy" and "solver_steps" not in changes:
                # The control: as many calls to the same flow, spent on decisions that are chosen at random.
                nfe = next(row["value"] for row in scores if row["metric"] == "nfe")
                rows += self._score_sampler(demos, run, name.replace("rf_policy", "random"), {"solver_steps": nfe})
        if run.method == "rf_policy" and not TASKS[run.task].random_target:
            rows += rows_of(run.labels, {"variance_at_forks": _variance_at_forks(run)})
        return rows

    def _score_sampler(self, demos: MazeDemos, run: Run, name: str, changes: dict[str, Any]) -> Rows:
        maze, seed, steps = TASKS[run.task], run.settings.seed, run.record["steps"]
        *earlier, final = (run.policy(step).sampling(**changes) for step in steps)
        seeds = self.episode_seeds(seed)
        tested = rollout.run_policy(final, maze, seeds)
        curve = [rollout.run_policy(policy, maze, seeds[: self.curve_episodes]).success.mean() for policy in earlier]
        curve.append(tested.success.mean())
        measures = {
            "success": curve[-1],
            **_variety(demos, maze, self.from_fixed_start(final, maze, seed)),
            "nfe": tested.nfe,
            "lei": metrics.learning_efficiency(steps, curve),
        }
        labels = run.labels | {"method": name}
        points = (rows_of(labels | {"step": step}, {"success": rate}) for step, rate in zip(steps, curve, strict=True))
        return [*rows_of(labels, measures), *chain(*points)]

    def _score_demonstrator(self, demos: MazeDemos, task: str, seed: int) -> Rows:
        maze, seeds = TASKS[task], self.episode_seeds(seed)
        measures = {
            "success": demos.demonstrate(maze, seeds).success.mean(),
            **_variety(demos, maze, demos.demonstrate(maze, seeds, maze.fixed_start(len(seeds)))),
            "diversity_radius": reference(demos, task).radius,
            "demonstrated_entropy": metrics.route_entropy(map(route_of, reference(demos, task).paths)),
        }
        return rows_of({"task": task, "method": "demonstrator", "seed": seed}, measures)


def _variance_at_forks(run: Run) -> float:
    """The mean over the demonstrated steps in cells where routes part, over that of the other steps."""
    shown = demonstrations(run.task)
    cells = np.rint(np.concatenate(paths(shown))).astype(int)
    variance, at_fork = first_variance(run.policy(), shown), TASKS[run.task].grid.forks()[tuple(cells.T)]
    return variance[at_fork].mean() / variance[~at_fork].mean()


def _variety(demos: MazeDemos, maze: Maze, rollouts: rollout.Rollouts) -> dict[str, float]:
    shown, taken = reference(demos, maze.name), paths(rollouts.episodes)
    return {
        "diversity": metrics.diversity(shown.paths, taken[:DIVERSITY_ROLLOUTS], shown.radius),
        "route_entropy": metrics.route_entropy(map(route_of, compress(taken, rollouts.success))),
    }
