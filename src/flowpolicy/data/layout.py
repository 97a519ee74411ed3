"""The shapes that a policy was trained on, and the check of every later observation against them."""

from collections.abc import Mapping
from math import prod
from typing import Any, Literal, Self

import numpy as np

from flowpolicy.data.episodes import Episodes, ObservationsLike, as_numbers
from flowpolicy.errors import InputError
from flowpolicy.settings import Checked, Positive

Shape = tuple[Positive, ...]


class Layout(Checked):
    observation: Shape | dict[str, Shape]
    """Of one step's observation."""
    action: Positive
    action_dtype: Literal["float32", "float64"]

    @classmethod
    def of(cls, episodes: Episodes) -> Self:
        for name, values in episodes.arrays().items():
            if values.ndim > 3:
                raise InputError(f"{name} has shape {values.shape}, like camera frames. Policies take state only.")
        seen = episodes.observations
        return cls(
            observation={key: seen[key].shape[1:] for key in sorted(seen)}
            if isinstance(seen, dict)
            else seen.shape[1:],
            action=episodes.actions.shape[1],
            action_dtype="float32" if episodes.actions.dtype == np.float32 else "float64",
        )

    @property
    def state_size(self) -> int:
        return (
            sum(map(prod, self.observation.values())) if isinstance(self.observation, dict) else prod(self.observation)
        )

    def state(self, observations: ObservationsLike, *leading: int | str) -> np.ndarray:
        """Joins an observation's parts into one vector. A leading axis is given by its size, or by name if free."""
        if not isinstance(self.observation, dict):
            if isinstance(observations, Mapping):
                raise InputError("The policy was trained on one array of observations, not a dictionary.")
            return _flat("observations", observations, leading, self.observation)
        if not isinstance(observations, Mapping) or not self.observation.keys() <= observations.keys():
            given = f"the keys {list(observations)}" if isinstance(observations, Mapping) else "an array"
            raise InputError(f"The policy needs a dictionary with the keys {list(self.observation)}, but got {given}.")
        parts = [_flat(f"observations/{k}", observations[k], leading, shape) for k, shape in self.observation.items()]
        if len({part.shape[:-1] for part in parts}) > 1:
            raise InputError(f"The observations' keys differ in batch size: {[len(part) for part in parts]}.")
        return np.concatenate(parts, axis=-1)


def _flat(name: str, values: Any, leading: tuple[int | str, ...], shape: Shape) -> np.ndarray:
    array = as_numbers(name, values)
    expected = (*leading, *shape)
    if shape == (1,) and array.ndim == len(leading):
        array = array[..., None]
    if array.ndim != len(expected) or any(
        size != wanted for size, wanted in zip(array.shape, expected, strict=True) if isinstance(wanted, int)
    ):
        raise InputError(f"{name} must have shape ({', '.join(map(str, expected))}), not {np.shape(values)}.")
    if not (finite := np.isfinite(array)).all():
        raise InputError(f"{name} has NaN or infinity at index {np.argwhere(~finite)[0].tolist()}.")
    return array.reshape(*array.shape[: len(leading)], prod(shape))
