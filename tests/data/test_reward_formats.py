import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest

import flowpolicy as fp
from flowpolicy.data.formats import flat, read_recording

SEEN = np.arange(14, dtype=np.float32).reshape(7, 2)
ROWS = {"observations": SEEN[[0, 1, 2, 4, 5]], "actions": -SEEN[:5], "rewards": np.arange(5.0)}
NEXT, ENDS, CUTS = SEEN[[1, 2, 3, 5, 6]], np.arange(5) == 2, np.arange(5) == 4
EXPECTED = fp.Episodes.from_arrays(episode_ends=[3, 5], terminals=ENDS, final_observations=SEEN[[3, 6]], **ROWS)


def same(found, expected=EXPECTED):
    return found.fingerprint() == expected.fingerprint()


@pytest.fixture
def hdf5(tmp_path):
    def write(**arrays):
        with h5py.File(tmp_path / "data.hdf5", "w") as file:
            file.update(arrays | {"metadata/algorithm": "scripted", "infos/goal": np.ones((5, 2))})
        return tmp_path / "data.hdf5"

    return write


@pytest.fixture
def minari_folder(write_minari):
    def write(data_format="hdf5", shape=lambda seen: seen):
        parts = [(slice(0, 3), slice(0, 4)), (slice(3, 5), slice(4, 7))]
        episodes = [
            (shape(SEEN[seen]), ROWS["actions"][rows], ROWS["rewards"][rows], ENDS[rows], CUTS[rows])
            for rows, seen in parts
        ]
        return write_minari("test/small-v0", episodes, data_format=data_format)

    return write


def test_d4rl_keeps_true_ends_apart_from_timeouts(hdf5):
    assert same(fp.load_episodes(hdf5(terminals=ENDS, timeouts=CUTS, next_observations=NEXT, **ROWS)))
    cut_first = fp.load_episodes(hdf5(terminals=CUTS, timeouts=ENDS, **ROWS))
    assert cut_first.episode_ends.tolist() == [3, 5] and cut_first.terminals.tolist() == CUTS.tolist()
    assert cut_first.final_observations is None


def test_without_timeouts_a_break_in_the_next_observations_is_a_cut_off(hdf5):
    episodes = fp.load_episodes(hdf5(terminals=np.zeros(5), next_observations=NEXT, **ROWS))
    assert episodes.episode_ends.tolist() == [3, 5] and not episodes.terminals.any()
    assert np.array_equal(episodes.final_observations, SEEN[[3, 6]])


def test_rounding_or_a_little_noise_in_the_next_observations_is_no_break(hdf5):
    seen = np.random.default_rng(0).normal([0, 1000], 1, (201, 2))
    rows = {"observations": seen[:-1], "actions": seen[:-1], "terminals": np.arange(200) == 199}
    for following in (seen[1:].astype(np.float16), seen[1:] + 1e-3):
        assert len(fp.load_episodes(hdf5(next_observations=following, **rows))) == 1


def test_shuffled_transitions_become_episodes_of_one_step(hdf5):
    arrays = {name: values[::-1] for name, values in (ROWS | {"terminals": ENDS, "next_observations": NEXT}).items()}
    episodes = fp.load_episodes(hdf5(**arrays))
    assert len(episodes) == 5 and np.array_equal(episodes.final_observations, NEXT[::-1])


@pytest.mark.parametrize(
    ("name", "count", "steps", "first_ends"),
    [
        ("trajectories", 10, 20_000, [2000, 4000, 6000]),
        ("expert_5k", 10, 5000, [500, 1000, 1500]),
        ("maze2d-umaze-v1", 137, 10_000, [1, 64, 194]),
    ],
)
def test_real_d4rl_files(name, count, steps, first_ends):
    if not (path := Path(os.environ.get("FLOWPOLICY_DATA", "unset"), f"formats/d4rl_layout/{name}.hdf5")).exists():
        pytest.skip("needs Corrado et al.'s files: set FLOWPOLICY_DATA to the folder that holds formats/d4rl_layout/")
    episodes = fp.load_episodes(path)
    assert (len(episodes), episodes.steps, episodes.episode_ends[:3].tolist()) == (count, steps, first_ends)


@pytest.mark.parametrize("data_format", ["hdf5", "arrow", "parquet"])
def test_minari_gives_the_same_episodes(minari_folder, data_format):
    folder = minari_folder(data_format)
    assert same(fp.load_episodes(folder)) and same(fp.load_episodes(folder / "data"))
    assert read_recording(folder)[0] == "minari"


def test_minari_dictionaries_and_their_keys(minari_folder):
    folder = minari_folder(shape=lambda seen: {"arm": seen[:, :1], "goal": {"x": seen[:, 1:]}})
    episodes = fp.load_episodes(folder / "data/main_data.hdf5")
    assert episodes.observations.keys() == episodes.final_observations.keys() == {"arm", "goal/x"}
    chosen = fp.load_episodes(folder, observation_keys="observations/arm")
    assert np.array_equal(chosen.final_observations, SEEN[[3, 6], :1])


def test_minari_never_runs_the_code_that_a_file_names(minari_folder):
    notes = minari_folder() / "data/metadata.json"
    notes.write_text(json.dumps({k: v for k, v in json.loads(notes.read_text()).items() if k != "action_space"}))
    with pytest.raises(fp.InputError, match="does not state"):
        fp.load_episodes(notes.parent)


def test_final_observations_survive_saving_selecting_and_joining(tmp_path):
    EXPECTED.save(tmp_path / "data.npz")
    assert same(fp.load_episodes(tmp_path / "data.npz"))
    assert same(fp.Episodes.join([EXPECTED.select([0]), EXPECTED.select([1])]))


@pytest.mark.parametrize(("final", "message"), [(SEEN, "one observation an episode"), (SEEN[:2] * np.nan, "episode 0")])
def test_bad_final_observations_are_named(final, message):
    with pytest.raises(fp.InputError, match=message):
        fp.Episodes.from_arrays(episode_ends=[3, 5], final_observations=final, **ROWS)


def test_cut_short_and_oversized_files_are_named(hdf5, minari_folder, monkeypatch):
    file, folder = hdf5(terminals=ENDS, **ROWS), minari_folder()
    with monkeypatch.context() as patch:
        patch.setattr(flat, "MAX_BYTES", 10)
        for path in (file, folder):
            with pytest.raises(fp.InputError, match="over the limit"):
                fp.load_episodes(path)
    for path, named in {file: file, folder / "data/main_data.hdf5": folder}.items():
        path.write_bytes(path.read_bytes()[:1500])
        with pytest.raises(fp.InputError, match=f"{named.name}.*cut short"):
            fp.load_episodes(named)
