import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from flowpolicy import InputError
from flowpolicy.experiments import pusht


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Serves the test's folder on the loopback address."""
    monkeypatch.delenv(pusht.DATA_FOLDER, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pusht.pooch, "os_cache", lambda _: tmp_path / "cache")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/pusht.zip"
        server.shutdown()


def test_the_archive_is_downloaded_once(site, tmp_path, pusht_lookalike):
    archive = shutil.make_archive(tmp_path / "pusht", "zip", pusht_lookalike)
    assert len(pusht.human_demonstrations(site)) == pusht.EPISODES
    shutil.move(archive, tmp_path / "gone")
    assert len(pusht.human_demonstrations(site)) == pusht.EPISODES


def test_a_failed_download_says_what_to_do_and_is_not_kept(site, tmp_path, pusht_lookalike):
    with pytest.raises(InputError, match=r"404.*Set FLOWPOLICY_DATA"):
        pusht.human_demonstrations(site)
    (tmp_path / "pusht.zip").write_text("<html>Sign in to this network</html>")
    with pytest.raises(InputError, match="not in a supported format"):
        pusht.human_demonstrations(site)
    shutil.make_archive(tmp_path / "pusht", "zip", pusht_lookalike)
    assert len(pusht.human_demonstrations(site)) == pusht.EPISODES


def test_other_data_in_the_named_folder_is_refused(site, tmp_path, monkeypatch, episodes, write_zarr):
    write_zarr(tmp_path / pusht.STORE, episodes.episode_ends, state=episodes.observations, action=episodes.actions)
    monkeypatch.setenv(pusht.DATA_FOLDER, str(tmp_path))
    with pytest.raises(InputError, match="Push-T has 206 episodes"):
        pusht.human_demonstrations(site)
