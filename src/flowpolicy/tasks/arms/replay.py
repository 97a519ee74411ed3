"""Observations from a raw robosuite recording, which holds only the simulator's states."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from flowpolicy.data.episodes import Episodes
from flowpolicy.data.formats import reading, robomimic
from flowpolicy.errors import InputError
from flowpolicy.tasks.arms.suite import check_version, make
from flowpolicy.tasks.gym import seeded


def replay(path: str | Path) -> Episodes:
    """Sets each recorded state in its own episode's model, and observes it under RoboMimic's keys.

    A step's reward is 1 if the task's own check finds success after it.
    """
    with reading(path) as found:
        if not robomimic.recognises(found):
            raise InputError("is not a robosuite recording: an HDF5 file with data/demo_N/states.")
        with h5py.File(found) as file, seeded(0):
            if "env_name" not in (environment := robomimic.environment_of(file)):
                raise InputError("does not name its environment: data/ has neither env_info nor env_args.")
            check_version(environment)
            env = make(environment["env_name"], **environment.get("env_kwargs", {}) | {"hard_reset": False})
            return Episodes.join([_replay(env, demo) for demo in robomimic.demos_in(file)])


def _replay(env: Any, demo: h5py.Group) -> Episodes:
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
    observations = {key: np.stack([row[key] for row in seen]) for key in seen[0] if robomimic.USUAL.fullmatch(key)}
    terminals = (np.arange(len(actions)) == len(actions) - 1) & succeeded[-1]
    return Episodes.from_arrays(observations, actions, [len(actions)], rewards, terminals)
