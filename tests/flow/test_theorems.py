import pytest
import torch

from flowpolicy.experiments.theorem2 import distance_and_bound
from flowpolicy.flow.exact import two_points
from flowpolicy.flow.loss import Batch, flow_loss
from flowpolicy.flow.solvers import euler
from flowpolicy.flow.variance import variance_loss


def fork(x, count=100_000):
    generator = torch.Generator().manual_seed(0)
    sides = torch.randint(2, (count, 1, 1), generator=generator) * 2.0 - 1
    noise, t = torch.randn(count, 3, 1, generator=generator), 0.9 * torch.rand(count, generator=generator)
    return Batch(torch.full((count, 1), x), max(x, 0) * sides.expand_as(noise), noise, t)


def test_theorem_1_one_action_gives_no_loss_and_a_straight_path():
    batch = fork(-1.0)
    velocity, sigma = two_points(batch.z, batch.t, batch.condition)
    assert flow_loss(velocity, batch) < 1e-10 and (sigma == 0).all()
    torch.testing.assert_close(velocity, two_points(batch.noise, 0 * batch.t, batch.condition)[0])
    assert euler(lambda *point: two_points(*point)[0], batch.noise, batch.condition, 1).chunk.abs().max() < 1e-6


def test_with_two_actions_the_exact_field_is_best_and_its_loss_is_the_variance():
    batch = fork(1.0)
    velocity, sigma = two_points(batch.z, batch.t, batch.condition)
    loss = flow_loss(velocity, batch)
    assert 3 * loss == pytest.approx(sigma.square().mean().item(), rel=0.03)
    assert loss > 0.1 and all(loss < flow_loss(factor * velocity, batch) for factor in (0.95, 1.05))


def test_the_variance_loss_is_least_at_the_true_sigma():
    batch = fork(1.0)._replace(t=torch.full((100_000,), 0.2))
    velocity, sigma = two_points(batch.z, batch.t, batch.condition)
    low, exact, high = (variance_loss(velocity, factor * sigma, batch) for factor in (0.9, 1, 1.1))
    assert exact < min(low, high)


@pytest.mark.parametrize(("x", "eta", "min_step"), [(1, 0.1, 0.01), (1, 0.2, 0.02), (0.2, 0.3, 0.5)])
def test_theorem_2_holds_where_the_floor_is_idle(x, eta, min_step):
    found = distance_and_bound(x, eta, min_step)
    assert found["floor_used"] == 0
    assert 0 < found["distance"] <= eta <= found["bound"]


def test_theorem_2_fails_where_the_floor_forces_long_steps():
    found = distance_and_bound(1, eta=0.1, min_step=0.5)
    assert found["floor_used"] > 0.5
    assert (found["distance"], found["bound"]) == pytest.approx((0.53, 0.2), abs=0.01)
