"""Tasks by name. A task is one module with a `TASKS` dictionary, and one line here."""

from importlib import import_module
from typing import TYPE_CHECKING

from flowpolicy.errors import unknown

if TYPE_CHECKING:
    from flowpolicy.tasks.task import Task

MODULES = {f"maze{number}": "maze" for number in range(1, 7)} | {"pusht": "pusht"}


def task_named(name: str) -> "Task":
    if name not in MODULES:
        raise unknown("task", name, MODULES)
    return import_module(f"flowpolicy.tasks.{MODULES[name]}").TASKS[name]
