"""A mixture of Gaussians over whole chunks: a flow's belief about where it will end."""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

from flowpolicy.shapes import Chunk, PerSample

# A chunk's entries move together. Counted as independent, they would give each chunk wholly to one component, and
# leave the others untrained there.
MAX_DIMENSIONS = 8
NEGLIGIBLE = 30  # Nats. Below this, gradients are denormal numbers, which a CPU multiplies very slowly.


class Mixture(NamedTuple):
    means: Float[Tensor, "batch components horizon action"]
    spreads: Float[Tensor, "batch components"]
    """Each component's standard deviation, the same for every entry of the chunk."""
    log_weights: Float[Tensor, "batch components"]

    @property
    def dimensions(self) -> int:
        return min(self.means.shape[2:].numel(), MAX_DIMENSIONS)

    def log_likelihood(self, chunk: Chunk) -> PerSample:
        """Up to a constant."""
        squared_distance = (self.means - chunk[:, None]).flatten(2).square().mean(dim=2)
        joint = self.log_weights - self.dimensions * (
            squared_distance / (2 * self.spreads.square()) + self.spreads.log()
        )
        return joint.clamp(min=joint.detach().amax(dim=1, keepdim=True) - NEGLIGIBLE).logsumexp(dim=1)

    def valley(self) -> PerSample:
        """How much less likely the mean is than the sharpest peak, in nats. With one mode, it is not less likely."""
        peaks = self.log_weights - self.dimensions * self.spreads.log()
        return peaks.amax(dim=1) - self.log_likelihood(self.mean())

    def mean(self) -> Chunk:
        return torch.einsum("bk,bkha->bha", self.log_weights.exp(), self.means)

    def pick(self, uniform: PerSample) -> Int[Tensor, " batch"]:
        """A component for each sample, in proportion to its weight. A number near 0 gives the heaviest."""
        log_weights, order = self.log_weights.sort(dim=1, descending=True)
        rank = (log_weights.exp().cumsum(dim=1)[:, :-1] <= uniform[:, None]).sum(dim=1, keepdim=True)
        return order.gather(1, rank).squeeze(1)

    def component(self, index: Int[Tensor, " batch"]) -> tuple[Chunk, PerSample]:
        rows = torch.arange(len(index), device=index.device)
        return self.means[rows, index], self.spreads[rows, index]
