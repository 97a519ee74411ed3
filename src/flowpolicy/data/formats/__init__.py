"""Recognises a data file, and reads it. A format is a module with `recognises(path)` and `read(path, keys)`."""

from collections.abc import Sequence
from pathlib import Path

from flowpolicy.data.episodes import Episodes
from flowpolicy.data.formats import npz, zarr
from flowpolicy.data.formats.flat import Keys, Recording
from flowpolicy.errors import InputError

FORMATS = {"zarr": zarr, "npz": npz}


def load_episodes(
    path: str | Path, *, observation_keys: str | Sequence[str] | None = None, action_key: str | None = None
) -> Episodes:
    """Reads any supported format. One observation key gives an array, and several give a dictionary."""
    episodes = read_recording(path, observation_keys, action_key)[1].episodes
    if faults := episodes.non_finite():
        raise InputError(f"{path}: {' '.join(faults)}")
    return episodes


def read_recording(
    path: str | Path, observation_keys: str | Sequence[str] | None = None, action_key: str | None = None
) -> tuple[str, Recording]:
    """The name of the file's format, and its contents, which may still hold NaN."""
    file = Path(path).expanduser()
    keys = Keys((observation_keys,) if isinstance(observation_keys, str) else tuple(observation_keys or ()), action_key)
    if not file.exists():
        raise InputError(f"{path}: no such file or folder.")
    if file.is_file() and not file.stat().st_size:
        raise InputError(f"{path}: the file is empty.")
    try:
        for name, reader in FORMATS.items():
            if reader.recognises(file):
                return name, reader.read(file, keys)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # Each codec fails in its own way on damaged bytes.
        raise InputError(f"{path}: cannot be read; it may be damaged or cut short ({error}).") from error
    raise InputError(f"{path}: not in a supported format ({', '.join(FORMATS)}), or cut short.")
