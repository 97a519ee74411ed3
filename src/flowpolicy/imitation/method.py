"""What an imitation method is: a network, a loss and a sampler."""

from torch import nn

from flowpolicy.flow.loss import Batch
from flowpolicy.flow.solvers import Sample
from flowpolicy.networks import Sizes, build_network
from flowpolicy.settings import Settings
from flowpolicy.shapes import Chunk, Condition, Loss
from flowpolicy.training import Phase


class Method(nn.Module):
    def __init__(self, sizes: Sizes, settings: Settings, chunks: int = 1) -> None:
        super().__init__()
        self.settings = settings
        self.network = build_network(sizes, settings, chunks)

    def phases(self) -> list[Phase]:
        return [Phase(self.settings.method, 1, self, self.loss)]

    def loss(self, batch: Batch) -> Loss:
        """A pure function of the weights and the batch."""
        raise NotImplementedError

    def calibrate(self, batch: Batch) -> None:
        """Measures what the sampler needs to know of the training data, once the weights are final."""

    def sample(self, noise: Chunk, condition: Condition) -> Sample:
        """A pure function of the weights and its arguments."""
        raise NotImplementedError
