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
