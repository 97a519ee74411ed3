import numpy as np
import pytest
import torch

from flowpolicy import Episodes
from flowpolicy.data.chunks import Chunks
from flowpolicy.data.layout import Layout


@pytest.mark.parametrize("seed", range(10))
def test_every_row_starts_a_chunk_that_stays_in_its_episode(seed):
    random = np.random.default_rng(seed)
    ends, (history, horizon) = random.integers(1, 7, 5).cumsum(), random.integers(1, 9, 2)
    rows = np.arange(ends[-1], dtype=float)
    episodes = Episodes.from_arrays(rows, -rows, ends)
    [(windows, actions)] = Chunks(episodes, Layout.of(episodes), history, horizon, torch.device("cpu"))

    assert len(windows) == len(rows)
    for start, end in zip([0, *ends], ends, strict=False):
        for row in range(start, end):
            assert windows[row, :, 0].tolist() == [max(row - lag, start) for lag in reversed(range(history))]
            assert actions[row, :, 0].tolist() == [-min(row + lead, end - 1) for lead in range(horizon)]
