"""Guided Flow Policy's figures. Bars and bands are 95% intervals."""

from collections.abc import Callable, Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from flowpolicy.experiments import aggregates
from flowpolicy.experiments.results import Estimate, Results
from flowpolicy.plots.scores import MARKERS, reach
from flowpolicy.plots.theme import METRICS, colour, label


def filtering(
    samples: Mapping[str, np.ndarray], modes: np.ndarray, rewards: np.ndarray, shares: Mapping[str, np.ndarray]
) -> Figure:
    """A panel of actions for each title. `shares` has two rows a title: the measured and the predicted."""
    figure, panels = plt.subplots(1, len(samples), figsize=(2.7 * len(samples), 3), sharex=True, sharey=True)
    for panel, (title, actions) in zip(panels, samples.items(), strict=True):
        panel.scatter(*actions.T, s=3, alpha=0.25, color=colour("gfp"), linewidths=0, rasterized=True)
        for (x, y), reward, (found, exact) in zip(modes, rewards, shares[title].T, strict=True):
            text = f"reward {reward:g}\n{found:.0%} (predicted {exact:.0%})"
            panel.text(x, y + 0.5 * np.sign(y), text, ha="center", va="center", fontsize=7)
        panel.set(title=title, xlim=(-1.3, 1.3), ylim=(-1.4, 1.4), xlabel="Action, first dimension")
    panels[0].set(ylabel="Action, second dimension")
    return figure


def temperature(trials: Results, plain: Results) -> Figure:
    """GFP's return at each eta, beside FQL's, which filters nothing."""
    figure, panel = plt.subplots(figsize=(5, 3.2), subplot_kw={"xscale": "log"})
    names = trials.frame["trial"].unique()
    found = [aggregates.mean(trials.where(trial=name), "gfp", "return") for name in names]
    etas = [float(name.removeprefix("eta=")) for name in names]
    panel.errorbar(etas, [value for value, *_ in found], reach(found), color=colour("gfp"), marker="o", label="GFP")
    value, low, high = aggregates.mean(plain, "fql", "return")
    panel.axhline(value, color=colour("fql"), linestyle="--", label="FQL")
    panel.axhspan(low, high, color=colour("fql"), alpha=0.2, linewidth=0)
    panel.invert_xaxis()
    panel.set(xlabel="Temperature η (sharper to the right)", ylabel="Return (minus the steps taken)")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def profiles(groups: Mapping[str, Results], methods: Sequence[str], favourites: Sequence[str]) -> Figure:
    """A row for each group of tasks: the performance profile, and each favourite's chance of beating the others."""
    figure, rows = plt.subplots(len(groups), 1 + len(favourites), figsize=(11, 3.1 * len(groups)), squeeze=False)
    for (title, results), (panel, *others) in zip(groups.items(), rows, strict=True):
        thresholds = np.linspace(0, results.where(metric="score").frame["value"].max() + 0.02, 60)
        for method in methods:
            value, low, high = np.array(aggregates.profile(results, method, "score", thresholds)).T
            panel.plot(thresholds, value, color=colour(method), label=label(method))
            panel.fill_between(thresholds, low, high, color=colour(method), alpha=0.15, linewidth=0)
        panel.set(title=title, xlabel="Score threshold τ", ylabel="Share of runs over τ")
        for other, favourite in zip(others, favourites, strict=True):
            _chances(other, results, favourite, [method for method in methods if method != favourite])
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False)
    return figure


def _chances(panel: Axes, results: Results, favourite: str, rivals: Sequence[str]) -> None:
    found = [aggregates.improvement(results, favourite, rival, "score") for rival in rivals]
    colours = list(map(colour, rivals))
    panel.barh(list(map(label, rivals)), [value for value, *_ in found], xerr=reach(found), color=colours)
    panel.axvline(0.5, color="black", linestyle=":")
    panel.set(xlim=(0, 1.02), xlabel=f"P({label(favourite)} scores higher)")
    panel.invert_yaxis()


def against_time(groups: Mapping[str, Results], estimate: Callable[[Results, str], Estimate]) -> Figure:
    """A panel of learning curves for each group of tasks."""
    figure, panels = plt.subplots(1, len(groups), figsize=(2.5 + 3 * len(groups), 3.8), squeeze=False, sharey=True)
    lines: dict[str, Line2D] = {}
    for panel, (title, curves) in zip(panels[0], groups.items(), strict=True):
        for method, own in curves.where(metric="success").frame.groupby("method", sort=False):
            seconds = own.groupby("step")["seconds"].mean()
            value, low, high = np.array([estimate(curves.where(step=step), method) for step in seconds.index]).T
            marker = lines[method].get_marker() if method in lines else MARKERS[len(lines)]
            [lines[method]] = panel.plot(seconds, value, color=colour(method), marker=marker)
            panel.fill_between(seconds, low, high, color=colour(method), alpha=0.15, linewidth=0)
        panel.set(title=title, xlabel="Seconds of training, one core", xlim=(0, None), ylim=(-0.02, 1.03))
    panels[0, 0].set(ylabel=METRICS["success"])
    figure.legend(lines.values(), list(map(label, lines)), loc="outside lower center", ncols=4, frameon=False)
    return figure
