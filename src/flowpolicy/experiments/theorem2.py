"""RF-POLICY's Theorem 2, checked on an exact flow with no training."""

import numpy as np
import torch
from scipy.stats import norm

from flowpolicy.flow.exact import two_points
from flowpolicy.flow.solvers import adaptive

POINTS = 20_000


def distance_and_bound(x: float, eta: float, min_step: float) -> dict[str, float]:
    """Algorithm 2 on y = +x or -x: its Wasserstein-2 distance from the truth, and the theorem's eta / min_step.

    `floor_used` is the share of steps that `min_step` made longer than eta / sigma, which the proof rules out.
    """
    forced = []

    def field(z: torch.Tensor, t: torch.Tensor, condition: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        velocity, sigma = two_points(z, t, condition)
        forced.append(eta / sigma < (1 - t).clamp(max=min_step))
        return velocity, sigma

    noise = torch.from_numpy(norm.ppf((np.arange(POINTS) + 0.5) / POINTS))[:, None, None]
    ends, nfe = adaptive(field, noise, noise.new_full((POINTS, 1), x), eta, min_step)
    # On a line, the best coupling pairs the sorted samples.
    errors = ends.flatten().sort().values - x * noise.flatten().sign()
    return {
        "distance": float(errors.square().mean().sqrt()),
        "bound": eta / min_step,
        "floor_used": float(torch.cat(forced).double().mean()),
        "nfe": float(nfe.double().mean()),
    }
