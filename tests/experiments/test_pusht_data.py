import shutil

import pytest

from flowpolicy import InputError
from flowpolicy.experiments import pusht


def test_the_archive_is_downloaded_once(site, tmp_path, lookalikes):
    archive = shutil.make_archive(tmp_path / "pusht", "zip", lookalikes, "pusht")
    assert len(pusht.human_demonstrations(f"{site}/pusht.zip")) == pusht.EPISODES
    shutil.move(archive, tmp_path / "gone")
    assert len(pusht.human_demonstrations(f"{site}/pusht.zip")) == pusht.EPISODES


def test_a_failed_download_says_what_to_do_and_is_not_kept(site, tmp_path, lookalikes):
    with pytest.raises(InputError, match=r"404.*Set FLOWPOLICY_DATA"):
        pusht.human_demonstrations(f"{site}/pusht.zip")
    (tmp_path / "pusht.zip").write_text("<html>Sign in to this network</html>")
    with pytest.raises(InputError, match="not in a supported format"):
        pusht.human_demonstrations(f"{site}/pusht.zip")
    shutil.make_archive(tmp_path / "pusht", "zip", lookalikes, "pusht")
    assert len(pusht.human_demonstrations(f"{site}/pusht.zip")) == pusht.EPISODES


def test_other_data_in_the_named_folder_is_refused(site, tmp_path, monkeypatch, episodes, write_zarr):
    write_zarr(tmp_path / pusht.STORE, episodes.episode_ends, state=episodes.observations, action=episodes.actions)
    monkeypatch.setenv(pusht.DATA_FOLDER, str(tmp_path))
    with pytest.raises(InputError, match="Push-T has 206 episodes"):
        pusht.human_demonstrations(f"{site}/pusht.zip")
