"""Where RF-POLICY is unsure."""

import numpy as np
import torch

from flowpolicy.data.chunks import Chunks
from flowpolicy.data.episodes import Episodes
from flowpolicy.imitation.rf_policy import RFPolicy
from flowpolicy.policy import Policy


@torch.no_grad()
def first_variance(policy: Policy, episodes: Episodes) -> np.ndarray:
    """RF-POLICY's sigma squared at t = 0, for every step of the episodes."""
    model, settings = policy.model.cpu(), policy.settings
    assert isinstance(model.method, RFPolicy)
    generator, variances = torch.Generator().manual_seed(0), []
    for windows, actions in Chunks(episodes, policy.layout, settings.history, settings.horizon, torch.device("cpu")):
        noise = torch.randn(actions.shape, generator=generator)
        variances.append(model.method.first_sigma(noise, model.scaling.condition(windows)).square())
    return torch.cat(variances).numpy()
