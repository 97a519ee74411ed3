import torch
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal

from flowpolicy.flow.mixture import Mixture

WEIGHTS = torch.tensor([0.2, 0.5, 0.3])


def mixture(count):
    means = torch.tensor([[-1.0, 0], [0, 1], [2, 2]])[None, :, None].expand(count, -1, -1, -1)
    return Mixture(
        means, torch.tensor([[0.5, 1], [1, 1], [2, 0.3]]).expand(count, -1, -1), WEIGHTS.log().expand(count, -1)
    )


def test_the_likelihood_agrees_with_torch():
    ours, points = mixture(20), torch.randn(20, 1, 2, generator=torch.Generator().manual_seed(0))
    components = Independent(Normal(ours.means, ours.spreads[:, :, None]), 2)
    theirs = MixtureSameFamily(Categorical(logits=ours.log_weights), components)
    torch.testing.assert_close(ours.log_likelihood(points) - torch.tensor(2 * torch.pi).log(), theirs.log_prob(points))


def test_components_are_picked_in_proportion_and_the_heaviest_first():
    picked = mixture(1000).pick((torch.arange(1000) + 0.5) / 1000)
    torch.testing.assert_close(picked.bincount() / 1000, WEIGHTS)
    assert picked[0] == 1
