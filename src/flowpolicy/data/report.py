"""What `flowpolicy inspect` says of a data file."""

from typing import Any

import numpy as np

from flowpolicy.data.episodes import Episodes
from flowpolicy.data.formats.flat import Recording

SHORT_EPISODE = 4


def describe(format_name: str, recording: Recording) -> dict[str, Any]:
    episodes = recording.episodes
    lengths = episodes.lengths
    return {
        "format": format_name,
        "episodes": len(episodes),
        "steps": episodes.steps,
        "lengths": {"min": int(lengths.min()), "median": float(np.median(lengths)), "max": int(lengths.max())},
        "observation_keys": list(recording.keys.observations),
        "action_key": recording.keys.action,
        "arrays": {name: _describe_array(values) for name, values in episodes.arrays().items()},
        "unused": {key: list(shape) for key, shape in recording.unused.items()},
        "problems": [*recording.problems, *_problems(episodes)],
    }


def as_text(report: dict[str, Any]) -> str:
    lengths = "lengths {min} to {max}, median {median:g}".format(**report["lengths"])
    lines = [
        f"{report['format']}: {report['episodes']} episodes, {report['steps']} steps ({lengths})",
        f"observations from {report['observation_keys']}, actions from {report['action_key']!r}",
    ]
    for name, array in report["arrays"].items():
        span = "no finite values" if array["min"] is None else f"{array['min']:g} to {array['max']:g}"
        lines.append(f"  {name}: {tuple(array['shape'])} {array['dtype']}, {span}")
    lines += [f"  not read: {key} {tuple(shape)}" for key, shape in report["unused"].items()]
    lines += [f"problem: {problem}" for problem in report["problems"]] or ["no problems found"]
    return "\n".join(lines)


def _describe_array(values: np.ndarray) -> dict[str, Any]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (None, None)
    return {"shape": list(values.shape), "dtype": str(values.dtype), "min": low, "max": high}


def _problems(episodes: Episodes) -> list[str]:
    problems = episodes.non_finite()
    for name, values in episodes.arrays().items():
        if values.ndim == 2 and len(constant := np.flatnonzero((values == values[0]).all(axis=0))):
            problems.append(f"{name} is constant in columns {constant.tolist()}.")
    if len(short := np.flatnonzero(episodes.lengths < SHORT_EPISODE)):
        problems.append(f"{len(short)} episodes have under {SHORT_EPISODE} steps; the first is episode {short[0]}.")
    return problems
