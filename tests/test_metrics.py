import numpy as np
import pytest

from flowpolicy import metrics


def line(height):
    return np.c_[np.arange(10.0), np.full(10, height)]


def test_the_radius_is_the_largest_gap_to_another_demonstration():
    assert metrics.diversity_radius([line(0), line(0.1), line(5), line(5.3)]) == pytest.approx(0.3)


def test_diversity_is_the_share_of_demonstrated_positions_that_are_visited():
    shown = [line(0), line(0.1), line(0.2), line(5)]
    assert metrics.diversity(shown, [line(0)], 0.3) == 0.75
    assert metrics.diversity(shown, [line(0), line(5)[:4]], 0.3) == 0.85


@pytest.mark.parametrize(("routes", "bits"), [("", 0), ("aaa", 0), ("abcd", 2), ("aabc", 1.5)])
def test_route_entropy(routes, bits):
    assert metrics.route_entropy(routes) == bits


def test_learning_efficiency_is_the_area_over_the_budget():
    assert metrics.learning_efficiency([50, 100], [0.5, 1]) == 0.5
    assert metrics.learning_efficiency([10, 100], [1, 1]) == 0.95


def test_diversitys_error_is_the_jackknife_over_rollouts():
    shown, taken = (list(paths) for paths in np.random.default_rng(0).uniform(size=(2, 6, 20, 2)))
    value, error = metrics.diversity_with_error(shown, taken, 0.05)
    without = [metrics.diversity(shown, taken[:index] + taken[index + 1 :], 0.05) for index in range(6)]
    assert value == metrics.diversity(shown, taken, 0.05)
    assert error == pytest.approx(np.std(without) * 5**0.5) and error > 0
