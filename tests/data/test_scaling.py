import numpy as np
import pytest
import torch

from flowpolicy import Episodes
from flowpolicy.data.scaling import Standardiser


@pytest.mark.parametrize(
    "column",
    [
        np.r_[0, 1.569 + np.linspace(-5e-4, 5e-4, 999)].astype(np.float32),
        np.array([10000, 10001, 10002] * 100, np.float32),
        1.7e9 + np.arange(300) / 100,
    ],
)
def test_awkward_columns_get_unit_spread_and_come_back(column):
    values, scaler = torch.from_numpy(column)[:, None], Standardiser(1)
    scaler.fit("values", values.split(70))
    assert scaler(values).std(correction=0) == pytest.approx(1, abs=1e-4)
    assert scaler(values).mean() == pytest.approx(0, abs=1e-4)
    np.testing.assert_allclose(scaler.undo(scaler(values))[:, 0], column, rtol=0, atol=1e-5)


def test_a_constant_column_comes_back(episodes, tiny):
    def padded(rows):
        return np.c_[rows, np.full(len(rows), 3.25)]

    policy = tiny(Episodes.from_arrays(padded(episodes.observations), padded(episodes.actions), episodes.episode_ends))
    actions = policy.plan(np.ones((4, 2, 4))).actions
    assert np.isfinite(actions).all()
    assert (actions[..., 2] == 3.25).all()


@pytest.mark.parametrize(
    "actions", [np.linspace(-3.75, 3.75, 101, dtype=np.float32), np.arange(101), 1e6 + np.linspace(0, 1, 101)]
)
def test_actions_are_returned_in_the_users_units(actions, tiny):
    seen = np.linspace(0, 255, 101).round().astype(np.uint8)
    policy = tiny(Episodes.from_arrays(seen, actions, [101]), horizon=1, history=1, steps=300, learning_rate=0.01)
    planned = policy.plan(seen[:, None, None], seed=0).actions.ravel()
    assert np.abs(planned - actions).mean() < 0.03 * np.ptp(actions)
    assert actions.min() <= planned.min() and planned.max() <= actions.max()
