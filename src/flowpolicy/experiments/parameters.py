"""A notebook's parameters: its part of params.yaml at the chosen scale, under whatever papermill was given."""

import ast
from collections.abc import Mapping
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from ruamel.yaml import YAML, YAMLError

from flowpolicy.errors import InputError, unknown
from flowpolicy.settings import Checked, Positive

SCALES = ("smoke", "laptop", "paper")
SHARED = "all_scales"


def project_root() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "params.yaml").is_file():
            return folder
    raise InputError("Run this inside a checkout of flowpolicy: no params.yaml was found here or above.")


class Parameters(Checked):
    part: ClassVar[str | None] = None
    """The key in params.yaml."""

    scale: Literal["smoke", "laptop", "paper"]

    @classmethod
    def load(cls, **given: Any) -> Self:
        file = _read()
        if cls.part and cls.part not in file:
            raise InputError(f"params.yaml has no {cls.part!r}. It has: {', '.join(map(str, file))}.")
        if (scale := given.setdefault("scale", file.get("scale"))) not in SCALES:
            raise unknown("scale", scale, SCALES)
        sections = file[cls.part] if cls.part else {}
        for name in sections.keys() - {SHARED, *SCALES}:
            raise unknown(f"section of {cls.part}", name, [SHARED, *SCALES])
        for name in [name for name, values in sections.items() if not isinstance(values, dict)]:
            raise InputError(f"{cls.part}.{name} in params.yaml must hold names and values, not {sections[name]!r}.")
        return cls.parse(_merged(_merged(sections.get(SHARED, {}), sections.get(scale, {})), given), cls.part or "")

    @classmethod
    def of_notebook(cls, variables: Mapping[str, Any]) -> Self:
        """Takes the notebook's `globals()`. A parameter left at None keeps its value from params.yaml."""
        # papermill only warns of a name that the notebook does not declare, so its own cell is read for them.
        injected = [cell for cell in variables.get("In", []) if cell.startswith("# Parameters\n")]
        names = {node.id for cell in injected for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name)}
        given = {name: variables.get(name) for name in names | cls.model_fields.keys()}
        return cls.load(**{name: value for name, value in given.items() if value is not None})

    @property
    def outputs(self) -> Path:
        """The folder of results/, figures/ and notebooks/executed/. The smoke scale leaves the committed ones alone."""
        return project_root() / ("smoke" if self.scale == "smoke" else "")

    def results_file(self, name: str) -> Path:
        return self.outputs / "results" / f"{name}.csv"

    def figure_file(self, name: str) -> Path:
        return self.outputs / "figures" / name


class StartHere(Parameters):
    part = "start_here"

    steps: Positive


class Tutorial(Parameters):
    part = "tutorial"

    data: Path | None = None
    steps: Positive


def _read() -> dict[str, Any]:
    try:
        file = deepcopy(_parsed((project_root() / "params.yaml").read_bytes()))
    except YAMLError as error:
        raise InputError(f"params.yaml is not valid YAML: {error}") from error
    if not isinstance(file, dict):
        raise InputError("params.yaml must hold a scale, and a section for each stage.")
    for name in [key for key, value in file.items() if key != "scale" and not isinstance(value, dict)]:
        raise unknown("parameter", name, ["scale"])
    return file


@lru_cache(1)
def _parsed(content: bytes) -> Any:
    """A stage asks for its parameters thousands of times."""
    return YAML(typ="safe").load(content)


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {name: _merged(base.get(name), value) for name, value in changes.items()}
