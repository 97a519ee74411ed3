"""What formats with flat, named arrays share: choosing the keys, and finding where episodes end."""

from collections.abc import Callable, Mapping
from math import prod
from typing import NamedTuple

import numpy as np

from flowpolicy.data.episodes import Episodes, flags
from flowpolicy.errors import InputError, unknown

MAX_BYTES = 16 * 2**30

OBSERVATION_NAMES = ("observations", "observation", "obs", "state", "states")
ACTION_NAMES = ("actions", "action")
REWARD_NAMES = ("rewards", "reward")
END_FLAGS = ("terminals", "timeouts", "dones")


class Keys(NamedTuple):
    """The arrays that the user asked for. Where there is none, the usual names are looked for."""

    observations: tuple[str, ...] = ()
    action: str | None = None


class Stored(NamedTuple):
    """An array that is still on disk."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[], np.ndarray]


class Recording(NamedTuple):
    episodes: Episodes
    keys: Keys
    """The arrays that were chosen."""
    unused: dict[str, tuple[int, ...]]


def assemble(stored: Mapping[str, Stored], asked: Keys) -> Recording:
    action_key = asked.action or _only("action_key", [name for name in ACTION_NAMES if name in stored], stored)
    observation_keys = asked.observations or _find_observations(stored, action_key)
    for key in (*observation_keys, action_key):
        if key not in stored:
            raise unknown("key", key, stored)

    extras = [key for key in (*REWARD_NAMES, *END_FLAGS, "episode_ends") if key in stored]
    used = dict.fromkeys([*observation_keys, action_key, *extras])
    size = sum(prod(stored[key].shape) * stored[key].dtype.itemsize for key in used)
    if size > MAX_BYTES:
        raise InputError(f"the chosen arrays take {size / 2**30:.0f} GiB, over the limit of {MAX_BYTES >> 30} GiB.")
    arrays = {key: stored[key].read() for key in used}

    grouped = len(observation_keys) > 1 or (not asked.observations and "/" in observation_keys[0])
    episodes = Episodes.unscreened(
        {_short_name(key): arrays[key] for key in observation_keys} if grouped else arrays[observation_keys[0]],
        arrays[action_key],
        arrays["episode_ends"] if "episode_ends" in arrays else _ends_from_flags(arrays),
        next((arrays[key] for key in REWARD_NAMES if key in arrays), None),
        arrays.get("terminals"),
    )
    unused = {key: array.shape for key, array in stored.items() if key not in used}
    return Recording(episodes, Keys(observation_keys, action_key), unused)


def _find_observations(stored: Mapping[str, Stored], action_key: str) -> tuple[str, ...]:
    """The array, or the group of arrays, with a usual name; failing that, the only array left."""
    heads = list(dict.fromkeys(key.partition("/")[0] for key in stored))
    others = [head for head in heads if head not in (action_key, *REWARD_NAMES, *END_FLAGS, "episode_ends")]
    head = _only("observation_keys", [name for name in others if name in OBSERVATION_NAMES] or others, stored)
    return tuple(key for key in stored if key.partition("/")[0] == head)


def _short_name(key: str) -> str:
    head, _, rest = key.partition("/")
    return rest if rest and head in OBSERVATION_NAMES else key


def _only(option: str, candidates: list[str], stored: Mapping[str, Stored]) -> str:
    if len(candidates) != 1:
        held = ", ".join(f"{key} {array.shape}" for key, array in stored.items()) or "no arrays"
        raise InputError(
            f"cannot tell which arrays to use: set {option} (--{option.replace('_', '-')}). The file holds {held}."
        )
    return candidates[0]


def _ends_from_flags(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    marks = [flags(key, arrays[key]) for key in END_FLAGS if key in arrays]
    if not marks:
        raise InputError("has no episode_ends, terminals, timeouts or dones, so its episodes cannot be told apart.")
    # Rows after the last mark are an episode that was cut off.
    return np.unique(np.concatenate([[*np.flatnonzero(mark) + 1, len(mark)] for mark in marks]))
