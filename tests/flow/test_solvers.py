import pytest
import torch

from flowpolicy.flow.exact import gaussian, two_points
from flowpolicy.flow.solvers import adaptive, euler, inverse, rk45, uniform_from


def noise_of(count, horizon=2):
    return torch.randn(count, horizon, 2, generator=torch.Generator().manual_seed(0))


def velocity(z, t, condition):
    return two_points(z, t, condition)[0]


def given(noise, *values):
    return torch.tensor(values).expand(len(noise), -1)


def test_one_euler_step_gives_the_mean_and_many_give_the_modes():
    noise = noise_of(2000)
    assert euler(velocity, noise, given(noise, 1.0), 1).chunk.abs().max() < 1e-6
    ends, nfe = euler(velocity, noise, given(noise, 1.0), 50)
    assert (ends - noise.sum(dim=(1, 2), keepdim=True).sign()).abs().mean() < 0.01
    assert (nfe == 50).all()


def test_eulers_error_halves_with_its_step():
    noise = noise_of(100)
    coarse, fine = (
        (euler(gaussian, noise, given(noise, 3.0, 0.5), n).chunk - (3 + noise / 2)).norm() for n in (40, 80)
    )
    assert coarse / fine == pytest.approx(2, abs=0.1)


def test_fractional_steps_are_whole_ones_chosen_at_random():
    noise = noise_of(4000)
    ends, nfe = euler(velocity, noise, given(noise, 1.0), 1.4)
    assert nfe.float().mean() == pytest.approx(1.4, abs=0.03)
    for steps in (1, 2):
        torch.testing.assert_close(
            ends[nfe == steps], euler(velocity, noise, given(noise, 1.0), steps).chunk[nfe == steps]
        )


def test_rk45_finds_the_gaussians_exact_map_and_the_two_points():
    noise = noise_of(5)
    torch.testing.assert_close(rk45(gaussian, noise, given(noise, 3.0, 0.5)).chunk, 3 + noise / 2, atol=2e-3, rtol=0)
    assert (rk45(velocity, noise, given(noise, 1.0)).chunk.abs() - 1).abs().max() < 2e-3


def test_the_inverse_recovers_the_noise():
    noise = noise_of(50)
    torch.testing.assert_close(
        inverse(gaussian, 3 + noise / 2, given(noise, 3.0, 0.5), 500).chunk, noise, atol=0.02, rtol=0
    )


def test_adaptive_spends_calls_only_on_the_samples_that_need_them():
    noise, calls = noise_of(200), []
    states = torch.linspace(-1, 1, 200)[:, None]

    def counted(z, t, condition):
        assert (t < 1).all()
        calls.append(len(z))
        return two_points(z, t, condition)

    ends, nfe = adaptive(counted, noise, states, eta=0.1, min_step=0.05)
    assert (nfe[:100] == 1).all() and ends[:100].abs().max() < 1e-6
    assert (nfe[110:] > 1).all() and nfe.max() <= 20
    assert (ends[150:].abs() - states[150:, :, None]).abs().mean() < 0.02
    assert sum(calls) == nfe.sum()


@pytest.mark.parametrize(("min_step", "calls"), [(0.1, 10), (0.3, 4), (1, 1)])
def test_adaptive_ends_exactly_at_one(min_step, calls):
    def steady(z, t, _):
        return torch.ones_like(z), torch.full_like(t, 1e6)

    noise = noise_of(3)
    ends, nfe = adaptive(steady, noise, given(noise, 0.0), eta=0.1, min_step=min_step)
    torch.testing.assert_close(ends, noise + 1)
    assert (nfe == calls).all()


def test_uniform_draws_are_even_and_unrelated_to_the_noise_and_each_other():
    noise = noise_of(50_000)
    draws = torch.stack([uniform_from(noise, draw) for draw in range(2)])
    assert (draws.sort().values - torch.linspace(0, 1, len(noise))).abs().max() < 0.015
    assert (torch.corrcoef(torch.vstack([draws, noise[:, 0, 0].abs()])) - torch.eye(3)).abs().max() < 0.04
