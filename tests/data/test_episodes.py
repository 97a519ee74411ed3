import numpy as np
import pytest

from flowpolicy import Episodes, InputError

ROWS = np.arange(10.0).reshape(5, 2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"episode_ends": [3, 2]}, "running total"),
        ({"episode_ends": [2, 4]}, "finishes at 4, but actions has 5"),
        ({"episode_ends": [2.5, 5]}, "whole numbers"),
        ({"observations": ROWS[:4]}, "observations has 4 rows"),
        ({"observations": {}}, "empty dictionary"),
        ({"actions": [["a"]] * 5}, "real numbers"),
        ({"actions": [[1], [1, 2]]}, "rectangular"),
        ({"actions": np.zeros((0, 2))}, "empty"),
        ({"terminals": [1, 0, 0, 0, 1]}, "episode 0, step 0"),
        ({"rewards": np.zeros((5, 2))}, "rewards must be a list"),
    ],
)
def test_bad_arrays_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        Episodes.from_arrays(**{"observations": ROWS, "actions": ROWS, "episode_ends": [2, 5]} | changes)


def test_nan_is_located_by_episode_step_and_key():
    faulty = np.where(ROWS == 7, np.nan, ROWS)
    with pytest.raises(InputError, match="observations/arm has NaN at episode 1, step 1"):
        Episodes.from_arrays({"base": ROWS, "arm": faulty}, ROWS, [2, 5])


def test_selecting_every_episode_and_joining_them_changes_nothing(episodes):
    parts = [episodes.select([index]) for index in range(len(episodes))]
    assert Episodes.join(parts).fingerprint() == episodes.fingerprint()
    assert Episodes.join(parts[::-1]).fingerprint() != episodes.fingerprint()


def test_select_takes_a_mask_and_refuses_what_is_not_there(episodes):
    assert episodes.select(np.arange(6) > 3).fingerprint() == episodes.select([4, 5]).fingerprint()
    for wrong in ([6], [True], [0.5], 3):
        with pytest.raises(InputError, match="there are 6"):
            episodes.select(wrong)


def test_join_drops_no_array():
    with pytest.raises(InputError, match="rewards"):
        Episodes.join([Episodes.from_arrays(ROWS, ROWS, [5]), Episodes.from_arrays(ROWS, ROWS, [5], ROWS[:, 0])])


def test_save_finds_the_home_folder(episodes, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    episodes.save("~/demos.npz")
    assert (tmp_path / "demos.npz").exists()
