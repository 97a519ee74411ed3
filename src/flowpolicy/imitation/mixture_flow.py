"""Our method: a flow whose network says where the path may end, mode by mode, instead of the mean of those ends."""

import torch
from torch import nn
from torch.nn import functional

from flowpolicy.errors import InputError
from flowpolicy.flow.loss import Batch
from flowpolicy.flow.mixture import Mixture
from flowpolicy.flow.solvers import Sample, step_counts, uniform_from
from flowpolicy.imitation.method import Method
from flowpolicy.networks import Sizes
from flowpolicy.settings import Settings
from flowpolicy.shapes import Chunk, Condition, Loss, PerSample, over_chunk

STARTS = 0.7  # Most decisions end after the call at t = 0.
MIN_SPREAD, BROAD = 0.02, 0.25  # In standard deviations of the actions.
VALLEY = 1.0  # Any shallower, and the state counts as having one mode.


class MixtureFlow(Method):
    def __init__(self, sizes: Sizes, settings: Settings) -> None:
        super().__init__(sizes, settings, chunks=settings.components)
        if (settings.solver_steps or 1) > 2:
            raise InputError(f"solver_steps must be from 1 to 2 for {settings.method}.")
        self.head = nn.Linear(self.network.embedding_size, 2 * settings.components)
        # Components that start together tend to stay together, and leave modes unclaimed.
        self.anchors = nn.Parameter(torch.randn(settings.components, 1, sizes.action))

    def ends(self, z: Chunk, t: PerSample, condition: Condition) -> Mixture:
        """Where a path through z may end. At t = 0, z says nothing of that, so the network is not shown it."""
        output = self.network(z * over_chunk(t), t, condition)
        spreads, logits = self.head(output.embedding).float().chunk(2, dim=1)
        return Mixture(
            output.chunks + self.anchors, functional.softplus(spreads) + MIN_SPREAD, logits.log_softmax(dim=1)
        )

    def loss(self, batch: Batch) -> Loss:
        batch = batch.with_starts(STARTS)
        ends = self.ends(batch.z, batch.t, batch.condition)
        return -ends.log_likelihood(batch.actions).mean() / ends.dimensions

    def sample(self, noise: Chunk, condition: Condition) -> Sample:
        """Picks a mode. If that is too broad to be one mode, goes part of the way towards it and picks again."""
        ends = self.ends(noise, noise.new_zeros(len(noise)), condition)
        chunk, spread = ends.component(ends.pick(uniform_from(noise)))
        if self.settings.solver_steps:
            again = step_counts(self.settings.solver_steps, noise) > 1
        elif (again := spread > BROAD).any():
            again &= ends.valley() > VALLEY
        if again.any():
            noise, spread = noise[again], spread[again]
            # Stop where the noise is half the component's size: it hides the merged modes, but not which pick it was.
            t = 2 / (2 + spread * noise[0].numel() ** 0.5)
            z = over_chunk(t) * chunk[again] + over_chunk(torch.hypot(t * spread, 1 - t)) * noise
            ends = self.ends(z, t, condition[again])
            chunk[again] = ends.component(ends.pick(uniform_from(noise, draw=1)))[0]
        return Sample(chunk, 1 + again.long())
