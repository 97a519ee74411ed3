"""Flows that are known in closed form, to check solvers and theorems with no training."""

import torch

from flowpolicy.shapes import Chunk, Condition, PerSample, over_chunk


def two_points(z: Chunk, t: PerSample, condition: Condition) -> tuple[Chunk, PerSample]:
    """Velocity and sigma where, given x, every entry is +x or every entry is -x; for x <= 0, every entry is 0."""
    x = condition[:, 0].clamp(min=0)
    side = torch.tanh(t * x * z.sum(dim=(1, 2)) / (1 - t) ** 2)
    velocity = (over_chunk(side * x) - z) / over_chunk(1 - t)
    return velocity, x * (z[0].numel() * (1 - side**2)).sqrt() / (1 - t)


def gaussian(z: Chunk, t: PerSample, condition: Condition) -> Chunk:
    """Velocity towards a Gaussian, given as (mean, standard deviation). It carries noise e to mean + deviation * e."""
    mean, deviation, time = over_chunk(condition[:, 0]), over_chunk(condition[:, 1]), over_chunk(t)
    variance = (time * deviation) ** 2 + (1 - time) ** 2
    return mean + (time * deviation**2 - (1 - time)) / variance * (z - time * mean)
