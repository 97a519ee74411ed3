"""robosuite itself, imported so that it needs no OpenGL, prints nothing and writes no log."""

import os
import re
import sys
from collections.abc import Mapping
from ctypes.util import find_library
from functools import cache
from types import ModuleType
from typing import Any
from unittest.mock import patch

from flowpolicy.errors import InputError, needs_extra, unknown


@cache
def robosuite() -> Any:
    with needs_extra("arms"):
        import mujoco  # noqa: F401  It reads MUJOCO_GL too, and must see the user's own.

        stand_ins = {"robosuite.macros_private"}  # Without one it warns, and opens a log that all users share.
        try:
            import cv2  # noqa: F401
        except ImportError:  # It links to OpenGL and GLib, and only the on-screen viewer uses it.
            stand_ins.add("cv2")
        stand_ins -= sys.modules.keys()
        sys.modules.update({name: ModuleType(name) for name in stand_ins})
        try:
            # Given any other value it loads EGL at once.
            with patch.dict(os.environ, {} if find_library("EGL") else {"MUJOCO_GL": "glx"}):
                import robosuite
        finally:
            for name in stand_ins:
                del sys.modules[name]
    return robosuite


def make(name: str, **options: Any) -> Any:
    """The environment as RoboMimic sets it up: a Panda under OSC_POSE at 20 Hz."""
    suite = robosuite()
    from flowpolicy.tasks.arms import bowl  # noqa: F401  Importing it registers it.

    if name not in suite.ALL_ENVIRONMENTS:
        raise unknown("robosuite environment", name, suite.ALL_ENVIRONMENTS)
    robomimic = {"robots": "Panda", "controller_configs": suite.load_controller_config(default_controller="OSC_POSE")}
    unseen = {"has_renderer": False, "has_offscreen_renderer": False, "use_camera_obs": False, "ignore_done": True}
    return suite.make(name, **robomimic | options | unseen)


def check_version(environment: Mapping[str, Any]) -> None:
    """robosuite 1.5 keeps the observations' sizes, but changes their order and signs."""
    version = str(environment.get("env_version") or "")
    if [int(number) for number in re.findall(r"\d+", version)[:2]] > [1, 4]:
        raise InputError(
            f"was recorded in robosuite {version}, whose observations differ from those of 1.4, which the tasks use. "
            "RoboMimic's files for 1.4 end in _v141.hdf5."
        )
