"""GLOVES's table: agents and experts are trained on each task, and each corrector is put behind each faulty agent."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field, model_validator

from flowpolicy.correction import BEST, EDITORS
from flowpolicy.correction.faults import Fault, Kind
from flowpolicy.correction.preparation import held_out, like_units
from flowpolicy.corrector import Corrector, parse_settings
from flowpolicy.data.episodes import Episodes
from flowpolicy.experiments.gloves_demos import Name, demonstrations, task_of, without_goal
from flowpolicy.experiments.gloves_trials import Mender, Trial, filtered, taken_over, trial, untouched
from flowpolicy.experiments.parameters import Parameters
from flowpolicy.experiments.results import Rows, rows_of
from flowpolicy.experiments.runs import Run, remembered
from flowpolicy.experiments.study import Study
from flowpolicy.parallel import spread
from flowpolicy.settings import Positive, Seed

AGENT = "bc"
CONTROLS = ("none", "clipping", "smoothing", "expert")
CORRECTORS: dict[str, dict[str, Any]] = {
    "ddpm": {"method": "ddpm"},
    "csa": {"method": "csa"},
    "fpas_gated": {"method": "fpas"},
    "feeg": {"method": "feeg", "gate": False},
    "feeg_gated": {"method": "feeg"},
    "ifae": {"method": "ifae", "gate": False},
    "ifae_gated": {"method": "ifae"},
    "ours": {"method": BEST},
    "ours_no_memory": {"method": BEST, "memory": False},
    "ours_no_wait": {"method": BEST, "wait": False},
}
"""What the names in the result files stand for."""
PUBLISHED = [name for name in CORRECTORS if not name.startswith("ours")]

Job = tuple[Any, str, int, dict[str, Any]]
"""A task, a method, a training seed, and any changes to the corrector's settings."""


class Faults(Parameters):
    part = "faults"

    strengths: dict[Name, dict[Kind, dict[str, Any]]]

    def of(self, task: Any, agent: Any) -> Fault:
        return Fault.parse({"kind": agent, **({} if agent == "clean" else self.strengths[task][agent])}, "faults")


class Editors(Parameters):
    part = "editors"

    tuned: dict[Name, dict[str, dict[str, Any]]]


class Gloves(Study):
    part = "gloves"

    tasks: list[Name]
    methods: list[str]
    agents: list[Kind]
    first_seed: Seed
    episodes: dict[Name, Positive]
    """For each training seed, which has episodes of its own. All cells share them, and so are paired."""
    only: dict[str, list[Kind]] = Field({})
    """The methods that are put behind only some of the agents."""

    @model_validator(mode="after")
    def _methods_are_known(self) -> Self:
        for method in self.methods:
            if method not in (known := [*CONTROLS, *self.correctors]):
                raise ValueError(f"the method {method!r} is not one of {', '.join(known)}")
        return self

    @property
    def correctors(self) -> dict[str, dict[str, Any]]:
        return CORRECTORS

    def data(self, task: str) -> Episodes:
        """With the goals."""
        return demonstrations(task, self.scale)

    def agent_run(self, task: str, seed: int) -> Run:
        return self.run(task, AGENT, seed, task_of(task).name)

    def expert_run(self, task: str, method: str, seed: int) -> Run:
        """GLOVES's three editors share one flow, which is also the one that acts alone."""
        editor = EDITORS[self.correctors.get(method, CORRECTORS["ifae"])["method"]]
        return self.run(task, editor.learns_with, seed, task_of(task, shows_goal=False).name)

    def expert_data(self, run: Run) -> tuple[Episodes, Episodes]:
        """To learn from and to calibrate on, as `Corrector.fit` splits them."""
        return held_out(without_goal(run.task, self.data(run.task)), run.settings.seed)

    def editor_keywords(self, task: Any, method: str) -> dict[str, Any]:
        tuned = Editors.load(scale=self.scale).tuned.get(task, {}).get(method, {})
        return dict(parse_settings(self.correctors[method] | tuned))

    def corrector(self, task: str, method: str, seed: int, **changes: Any) -> Corrector:
        run = self.expert_run(task, method, seed)
        return Corrector.around(run.policy(), self.expert_data(run)[1], **self.editor_keywords(task, method) | changes)

    def between(self, task: str, method: str, seed: int, **changes: Any) -> Corrector | Mender:
        if method not in CONTROLS:
            return self.corrector(task, method, seed, **changes)
        expert = self.expert_run(task, method, seed).policy()
        controls = untouched, filtered(expert, smooth=False), filtered(expert, smooth=True), taken_over(expert)
        return controls[CONTROLS.index(method)]

    def trial(self, task: str, agent: str, between: Corrector | Mender, seed: int, episodes: Sequence[int]) -> Trial:
        fault = Faults.load(scale=self.scale).of(task, agent)
        return trial(task_of(task), self.agent_run(task, seed).policy(), fault, between, episodes)

    def train(self) -> None:
        cells = [(task, seed) for task in self.tasks for seed in range(self.seeds)]
        experts = [self.expert_run(task, method, seed) for task, seed in cells for method in self.methods]
        spread(
            self._train, [*{run.folder: run for run in experts}.values(), *(self.agent_run(*cell) for cell in cells)]
        )

    def score(self) -> Rows:
        jobs: list[Job] = [
            (task, method, seed, {}) for task in self.tasks for method in self.methods for seed in range(self.seeds)
        ]
        return [row for rows in spread(self.cells, jobs) for row in rows]

    def measure(self) -> Rows:
        self.train()
        return scores(self.score())

    def cells(self, job: Job) -> Rows:
        """One corrector behind each agent."""
        task, method, seed, changes = job
        agents = [agent for agent in self.agents if agent in self.only.get(method, self.agents)]
        episodes = range(first := self.first_seed + seed * self.episodes[task], first + self.episodes[task])

        def measure() -> Rows:
            between, rows = self.between(task, method, seed, **changes), []
            for agent in agents:
                done, labels = (
                    self.trial(task, agent, between, seed, episodes),
                    {"task": task, "method": method, "seed": seed},
                )
                rows.append(labels | {"agent": agent, "endings": done.endings, "measures": done.measures()})
            return rows

        runs = [run.record["key"] for run in (self.agent_run(task, seed), self.expert_run(task, method, seed))]
        faults = [Faults.load(scale=self.scale).of(task, agent) for agent in agents]
        editor = self.editor_keywords(task, method) if method in self.correctors else None
        return remembered([job, runs, faults, editor, episodes], measure)

    def _train(self, run: Run) -> None:
        if run.method == AGENT:
            run.train(self.data(run.task))
        else:
            train_expert(run, self.expert_data(run)[0])


def train_expert(run: Run, studied: Episodes) -> None:
    """As `Corrector.fit` does, but kept on disk, so that correctors can share it."""
    run.train(studied, units=like_units(studied.actions))


def scores(cells: Rows) -> Rows:
    """As a result file's rows."""
    return [
        row | {"agent": cell["agent"]}
        for cell in cells
        for row in rows_of({name: cell[name] for name in ("task", "method", "seed")}, cell["measures"])
    ]


def endings(cells: Rows) -> Rows:
    """How each episode ended, which paired intervals need."""
    return [{name: value for name, value in cell.items() if name != "measures"} for cell in cells]
