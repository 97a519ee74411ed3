"""Scores across tasks, after Agarwal et al. (2021): each interval resamples the seeds within every task."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from flowpolicy.experiments.claims import NOT_RUN
from flowpolicy.experiments.results import RATES, Estimate, Results

RESAMPLES = 2000


def runs_by_task(results: Results, method: str, metric: str) -> list[np.ndarray]:
    return [rows["value"].to_numpy() for _, rows in results.where(method=method, metric=metric).frame.groupby("task")]


def stratified(statistic: Callable[..., np.ndarray], strata: Sequence[np.ndarray]) -> Estimate:
    """`statistic` takes one array a stratum, and reduces their last axis."""
    if not strata:
        return NOT_RUN
    value = float(statistic(*strata))
    if min(map(len, strata)) < 2:
        return Estimate(value, np.nan, np.nan)
    interval = stats.bootstrap(
        strata, lambda *drawn, axis: statistic(*drawn), n_resamples=RESAMPLES, method="percentile", rng=0
    ).confidence_interval
    return Estimate(value, float(interval.low), float(interval.high))


def mean(results: Results, method: str, metric: str) -> Estimate:
    return stratified(_mean, runs_by_task(results, method, metric))


def table(results: Results, methods: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    columns = {metric: [mean(results, method, metric).text() for method in methods] for metric in metrics}
    return pd.DataFrame(columns, index=list(methods))


def profile(results: Results, method: str, metric: str, thresholds: np.ndarray) -> list[Estimate]:
    """For each threshold, the share of runs that score above it."""
    strata = runs_by_task(results, method, metric)
    return [stratified(_mean, [runs > threshold for runs in strata]) for threshold in thresholds]


def improvement(results: Results, method: str, over: str, metric: str) -> Estimate:
    """The chance that a run of one method beats a run of the other on a random task. A tie counts as half."""

    def chance(*strata: np.ndarray) -> np.ndarray:
        pairs = zip(strata[::2], strata[1::2], strict=True)
        wins = [np.sign(ours[..., None] - theirs[..., None, :]).mean(axis=(-2, -1)) for ours, theirs in pairs]
        return (1 + np.mean(wins, axis=0)) / 2

    shared = results.where(task=_shared_tasks(results, method, over))
    pairs = zip(runs_by_task(shared, method, metric), runs_by_task(shared, over, metric), strict=True)
    return stratified(chance, [runs for pair in pairs for runs in pair])


def over_episodes(results: Results, method: str, metric: str = "success") -> Estimate:
    """A share of the episodes with Wilson's interval. It leaves out how much a second training differs."""
    counted = "episodes_from_one_start" if metric.endswith("_from_one_start") else "episodes"
    rates, counts = (results.where(method=method, metric=name).frame["value"] for name in (metric, counted))
    if rates.empty:
        return NOT_RUN
    test = stats.binomtest(round(rates.to_numpy() @ counts.to_numpy()), round(counts.sum()))
    return Estimate(float(test.statistic), *map(float, test.proportion_ci(method="wilson")))


class OneSeed(Results):
    """Results whose intervals are over episodes, and so leave out how much a second training would differ."""

    def estimate(self, method: str, metric: str) -> Estimate:
        """By the measure's own standard error where it has one, and else as a share of the episodes."""
        values, errors = (self.where(method=method, metric=name).frame["value"] for name in (metric, f"{metric}_error"))
        if values.empty or errors.empty:
            return NOT_RUN if values.empty else over_episodes(self, method, metric)
        value, reach = values.mean(), stats.norm.ppf(0.975) * np.linalg.norm(errors) / len(errors)
        return Estimate(value, max(value - reach, 0), min(value + reach, 1 if metric in RATES else np.inf))

    def gain(self, method: str, over: str, metric: str) -> Estimate:
        return difference(self.estimate(method, metric), self.estimate(over, metric))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Of two independent estimates, by Newcombe's rule."""
    value = first.value - second.value
    down = np.hypot(first.value - first.low, second.high - second.value)
    up = np.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, float(value - down), float(value + up))


def time_to_match(curves: Results, method: str, rival: str) -> dict[int, float]:
    """For each seed, the share of the rival's training time after which the method first has the rival's final score.

    Scores and seconds are averaged over the tasks. The share is infinite if the method never gets there.
    """
    frame = curves.where(metric="success", task=_shared_tasks(curves, method, rival)).frame
    points = frame.groupby(["seed", "method", "step"])[["seconds", "value"]].mean()
    shares = {}
    for seed in frame["seed"].unique():
        own, (seconds, score) = points.loc[seed, method], points.loc[seed, rival].iloc[-1]
        shares[int(seed)] = float(min(own["seconds"][own["value"] >= score - 1e-9], default=np.inf) / seconds)
    return shares


def _mean(*strata: np.ndarray) -> np.ndarray:
    return np.mean([runs.mean(axis=-1) for runs in strata], axis=0)


def _shared_tasks(results: Results, *methods: str) -> set[str]:
    return set.intersection(*(set(results.where(method=method).frame["task"]) for method in methods))
