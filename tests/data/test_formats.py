import shutil

import numpy as np
import pytest

from flowpolicy import Episodes, InputError, load_episodes
from flowpolicy.data.formats import flat


@pytest.fixture
def store(tmp_path, episodes, write_zarr):
    return write_zarr(
        tmp_path / "demos.zarr", episodes.episode_ends, state=episodes.observations, action=episodes.actions
    )


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("packing", ["folder", "parent folder", "zip", "zip of parent"])
def test_zarr_is_read_however_it_is_packed(tmp_path, episodes, write_zarr, zarr_format, packing):
    arrays = {"state": episodes.observations, "action": episodes.actions}
    path = write_zarr(tmp_path / "set" / "demos.zarr", episodes.episode_ends, zarr_format, **arrays)
    path = path.parent if "parent" in packing else path
    path = shutil.make_archive(tmp_path / "packed", "zip", path) if "zip" in packing else path
    assert load_episodes(path).fingerprint() == episodes.fingerprint()


def test_a_lost_zarr_chunk_is_an_error_and_not_zeros(store):
    (store / "data/action/1.0").unlink()
    with pytest.raises(InputError, match="data/action lacks 1 of its 3 chunks"):
        load_episodes(store)


def test_a_damaged_zarr_chunk_names_the_store(store):
    (store / "data/action/1.0").write_bytes(b"damaged")
    with pytest.raises(InputError, match=r"demos\.zarr: cannot be read"):
        load_episodes(store)


def test_saved_episodes_come_back_whole(tmp_path):
    rows = np.arange(5.0)
    saved = Episodes.from_arrays({"arm": rows, "base": -rows}, rows, [2, 5], rewards=rows, terminals=[0, 1, 0, 0, 0])
    saved.save(tmp_path / "demos.npz")
    assert load_episodes(tmp_path / "demos.npz").fingerprint() == saved.fingerprint()


def test_flags_end_episodes_and_true_ends_are_kept_apart(tmp_path):
    flags = {"terminals": [0, 1, 0, 0, 0, 0], "timeouts": [0, 0, 1, 0, 0, 0]}
    np.savez_compressed(tmp_path / "demos.npz", observations=np.ones((6, 2)), actions=np.ones((6, 1)), **flags)
    loaded = load_episodes(tmp_path / "demos.npz")
    assert loaded.episode_ends.tolist() == [2, 3, 6]
    assert np.flatnonzero(loaded.terminals).tolist() == [1]


def test_unusual_keys_are_asked_for_and_then_used(tmp_path):
    np.savez(path := tmp_path / "demos.npz", here=np.ones((3, 2)), there=np.zeros((3, 2)), episode_ends=[3])
    with pytest.raises(InputError, match=r"--action-key.*here \(3, 2\), there"):
        load_episodes(path)
    with pytest.raises(InputError, match="Did you mean 'there'"):
        load_episodes(path, observation_keys="here", action_key="thre")
    assert load_episodes(path, observation_keys="here", action_key="there").actions.sum() == 0


def test_pickled_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "demos.npz", observations=np.array([{}], object), actions=[[1]], episode_ends=[1])
    with pytest.raises(InputError, match="pickled"):
        load_episodes(tmp_path / "demos.npz")


@pytest.mark.parametrize(("kept", "message"), [(0, "empty"), (0.5, "cut short")])
def test_a_cut_file_is_named(tmp_path, episodes, kept, message):
    episodes.save(path := tmp_path / "demos.npz")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"demos\.npz.*{message}"):
        load_episodes(path)


def test_data_over_the_limit_is_refused(store, monkeypatch):
    monkeypatch.setattr(flat, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        load_episodes(store)


def test_the_real_pusht_recordings(pusht_store):
    episodes = load_episodes(pusht_store)
    assert (len(episodes), episodes.steps) == (206, 25_650)
    assert episodes.episode_ends[:3].tolist() == [161, 279, 420]
    assert episodes.actions.sum(dtype=float) == 13_395_167
