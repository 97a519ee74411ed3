"""Observations from a raw robosuite recording, which holds only the simulator's states."""

import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from flowpolicy.data.episodes import Episodes
from flowpolicy.data.formats import load_episodes, reading, robomimic
from flowpolicy.errors import InputError
from flowpolicy.files import atomic
from flowpolicy.tasks.arms.suite import check_version, make, robosuite
from flowpolicy.tasks.gym import seeded


def replay(recording: str | Path, out: str | Path, *, overwrite: bool = False) -> Episodes:
    """Sets each recorded state in its own episode's model, and observes it under RoboMimic's keys.

    Writes a file in robomimic's layout, which keeps the recording's notes and masks, and returns its episodes.
    """
    robosuite()
    if (out := Path(out).expanduser()).exists() and (not overwrite or out.is_dir()):
        raise InputError(
            f"{out} is already there. Choose another name, or replace a file with overwrite (--overwrite)."
        )
    with atomic(out) as partial, h5py.File(partial, "w") as written, reading(recording) as found:
        if out.exists() and out.samefile(found):
            raise InputError("cannot be replaced by its own replay, which holds no states.")
        if not robomimic.recognises(found):
            raise InputError("is not a robosuite recording: an HDF5 file with data/demo_N/states.")
        with h5py.File(found) as file, seeded(0):
            if "env_name" not in (environment := robomimic.environment_of(file)):
                raise InputError("does not name its environment: data/ has neither env_info nor env_args.")
            check_version(environment)
            env = make(environment["env_name"], **environment.get("env_kwargs", {}) | {"hard_reset": False})
            for demo in robomimic.demos_in(file):
                written.create_group(demo.name).update(_replay(env, demo))
            written["data"].attrs["env_args"] = json.dumps(environment)
            if "mask" in file:
                file.copy("mask", written)
    return load_episodes(out)


def _replay(env: Any, demo: h5py.Group) -> dict[str, np.ndarray]:
    for name in {"states", "actions", "model_file"} - {*demo, *demo.attrs}:
        raise InputError(f"{demo.name} has no {name}.")
    env.reset_from_xml_string(env.edit_model_xml(demo.attrs["model_file"]))
    states, actions, size = demo["states"][()], demo["actions"][()], env.sim.get_state().flatten().size
    if not len(actions) or (states.shape, actions.shape[1:]) != ((len(actions), size), (env.action_dim,)):
        raise InputError(
            f"{demo.name} has states of shape {states.shape} and actions of shape {actions.shape}, "
            f"but its model needs (steps, {size}) and (steps, {env.action_dim})."
        )
    for step in np.flatnonzero(~np.isfinite(np.c_[states, actions]).all(axis=1))[:1]:
        raise InputError(f"{demo.name} has NaN or infinity at step {step}.")

    seen, succeeded = [], []
    for state in states:
        env.sim.set_state_from_flattened(state)
        env.sim.forward()
        observation = env._get_observations(force_update=True)
        seen.append(observation | {"object": observation["object-state"]})
        succeeded.append(env._check_success())
    # No state follows the last action, so its outcome is taken to be the last state's.
    rewards = np.array([*succeeded[1:], succeeded[-1]], float)
    keys = filter(robomimic.USUAL.fullmatch, seen[0])
    observations = {robomimic.OBSERVED + key: np.stack([row[key] for row in seen]) for key in keys}
    return observations | {"actions": actions, "rewards": rewards, "dones": rewards}
