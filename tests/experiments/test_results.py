from math import nan

import pandas as pd
import pytest

from flowpolicy.experiments.claims import Claim
from flowpolicy.experiments.results import Estimate, Results, estimate


def test_the_interval_is_students():
    assert estimate([1, 2, 3]) == pytest.approx((2, 2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=1e-3)
    assert estimate([0.9, 1, 1], highest=1).high == 1
    assert (estimate([]).text(), estimate([0.5]).text()) == ("not run", "0.50")


def test_tasks_are_averaged_within_a_seed_and_gains_paired_by_seed():
    rows = [
        {"task": task, "method": method, "seed": seed, "metric": "score", "value": seed / 10 + level + lead}
        for task, level in {"easy": 0.4, "hard": 0}.items()
        for method, lead in {"new": 0.1, "old": 0}.items()
        for seed in range(3)
    ]
    results = Results(pd.DataFrame(rows))
    assert results.by_seed("old", "score").tolist() == pytest.approx([0.2, 0.3, 0.4])
    assert results.gain("new", "old", "score") == pytest.approx((0.1, 0.1, 0.1))


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        ((0.5, 0.4, 0.6), "holds"),
        ((0.5, 0.2, 0.8), "unclear"),
        ((0.1, 0.0, 0.2), "fails"),
        ((0.9, 0.8, 1.0), "fails"),
        ((0.5, nan, nan), "unclear"),
        ((nan, nan, nan), "not run"),
    ],
)
def test_the_verdict_follows_from_the_interval(found, verdict):
    assert Claim("", "", Estimate(*found), at_least=0.3, at_most=0.7).verdict == verdict
