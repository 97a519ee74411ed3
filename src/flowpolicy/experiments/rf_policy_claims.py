"""RF-POLICY's claims."""

import numpy as np
import pandas as pd

from flowpolicy.experiments.claims import GAIN, MATCH, Claim, Evidence
from flowpolicy.experiments.results import Estimate, Results, estimate, published
from flowpolicy.experiments.theorem2 import distance_and_bound
from flowpolicy.tasks import LIBERO, ROBOMIMIC, TWO_SIDED
from flowpolicy.tasks.maze.layouts import FIXED_TARGET, RANDOM_TARGET

STRAIGHT = 0.05
ETA = 0.1


def on_toys(results: Results) -> list[Claim]:
    def theorem2(text: str, min_step: float, limit: float) -> Claim:
        distance = distance_and_bound(1, ETA, min_step)["distance"]
        return Claim(text, f"W2 at eta {ETA} and min_step {min_step}", Estimate(*[distance] * 3), at_most=limit)

    one_mode = Evidence(results.where(task="fork_one_mode"))
    return [
        one_mode.level(
            "Theorem 1: a flow is straight where there is one action", "bend", "rf_policy", at_most=STRAIGHT
        ),
        one_mode.level("DDIM's path bends even there", "bend", "ddim", at_least=STRAIGHT),
        one_mode.level("RF-POLICY takes one step there", "nfe", "rf_policy", at_most=1.05),
        theorem2("Theorem 2's bound is true as stated", 0.5, limit=ETA / 0.5),
        theorem2("eta bounds the error where min_step forces no step", 0.01, limit=ETA),
    ]


def on_mazes(results: Results) -> list[Claim]:
    fixed, goal = (
        Evidence(results.where(task=FIXED_TARGET), published("mazes")),
        Evidence(results.where(task=RANDOM_TARGET)),
    )
    match = {"at_least": -MATCH, "at_most": MATCH}
    return [
        fixed.level("Variance is higher where routes part", "variance_at_forks", "rf_policy", at_least=1 + GAIN),
        fixed.gain("RF-POLICY succeeds as often as BC", "success", "rf_policy", "bc", at_least=-MATCH),
        fixed.gain("RF-POLICY succeeds more often than DDIM", "success", "rf_policy", "ddim", at_least=GAIN),
        fixed.level("BC learns a single route", "diversity", "bc", at_most=0.4),
        fixed.gain("RF-POLICY keeps most of DDIM's diversity", "diversity", "rf_policy", "ddim", at_least=-0.1),
        fixed.level("RF-POLICY needs one or two network calls", "nfe", "rf_policy", at_most=2),
        fixed.gain("RF-POLICY learns sooner than DDIM", "lei", "rf_policy", "ddim", at_least=GAIN),
        fixed.gain("RF-POLICY learns sooner than fair DDIM", "lei", "rf_policy", "ddim_fair", at_least=GAIN),
        fixed.gain("RF-POLICY learns sooner than 2-RF", "lei", "rf_policy", "rf2", at_least=GAIN),
        fixed.gain("Separate training learns sooner than joint", "lei", "rf_policy", "rf_policy_joint", at_least=GAIN),
        fixed.gain("Joint training succeeds as often as separate", "success", "rf_policy_joint", "rf_policy", **match),
        fixed.gain("Joint training is as diverse as separate", "diversity", "rf_policy_joint", "rf_policy", **match),
        fixed.gain("1-RF loses diversity at one step", "diversity", "rf1_1step", "rf1", at_most=-GAIN),
        fixed.gain(
            "RF-POLICY is more diverse than one step of 1-RF", "diversity", "rf_policy", "rf1_1step", at_least=GAIN
        ),
        fixed.gain("2-RF keeps 1-RF's diversity at one step", "diversity", "rf2", "rf1", at_least=-MATCH),
        fixed.level("DDIM fails at one step", "success", "ddim_1step", at_most=0.5),
        fixed.level("DDIM fails at one step even when set up for it", "success", "ddim_fair_1step", at_most=0.5),
        fixed.gain(
            "Steps chosen by variance beat steps chosen at random",
            "route_entropy",
            "rf_policy",
            "random",
            at_least=GAIN,
        ),
        goal.gain("With a random target, RF-POLICY beats BC", "success", "rf_policy", "bc", at_least=GAIN),
        goal.gain("With a random target, DDIM beats BC", "success", "ddim", "bc", at_least=GAIN),
        goal.gain("With a random target, fair DDIM beats BC", "success", "ddim_fair", "bc", at_least=GAIN),
    ]


def on_pusht(results: Results) -> list[Claim]:
    tables = {"the task's features": "pusht", "the plain state": "pusht_plain"}
    claims = []
    for seen, task in tables.items():
        table = Evidence(results.where(task=task), _with_fair_ddim("pusht"))
        claims += [
            table.gain(f"On Push-T from {seen}, a flow beats BC", "score", "rf1", "bc", at_least=GAIN),
            table.gain(
                f"On Push-T from {seen}, a flow matches diffusion", "score", "rf1", "ddim_fair", at_least=-MATCH
            ),
            table.gain(f"On Push-T from {seen}, variance beats chance", "score", "rf_policy", "random", at_least=GAIN),
        ]
    return claims


def on_arms(one_seed: Results, seeds: Results) -> list[Claim]:
    """From scripted demonstrations. Success differs too little to tell from one seed's episodes."""
    pick, picks = (Evidence(results.where(task=TWO_SIDED), _with_fair_ddim(TWO_SIDED)) for results in (one_seed, seeds))
    return [
        *on_robomimic(seeds, "scripted"),
        picks.gain("On the two-sided pick, RF-POLICY beats BC", "success", "rf_policy", "bc", at_least=GAIN),
        picks.gain("On the pick, RF-POLICY matches fair DDIM", "success", "rf_policy", "ddim_fair", at_least=-MATCH),
        pick.gain("On the pick, RF-POLICY is more diverse than BC", "diversity", "rf_policy", "bc", at_least=GAIN),
        pick.level("On the pick, RF-POLICY needs one or two network calls", "nfe", "rf_policy", at_most=2),
        pick.level("On the pick, variance is higher near the grasp", "variance_near_grasp", "rf_policy", at_least=1),
        pick.gain("On the pick, variance beats chance", "diversity", "rf_policy", "random", at_least=GAIN),
    ]


def on_robomimic(results: Results, source: str) -> list[Claim]:
    """Not run unless all six settings are."""
    whole = results.where(task=ROBOMIMIC if set(ROBOMIMIC) <= set(results.frame["task"]) else [])
    table, match = Evidence(whole, _with_fair_ddim("robomimic")), {"at_least": -MATCH, "at_most": MATCH}
    return [
        table.gain(f"On RoboMimic's tasks from {source} data, a flow matches {name}", "success", "rf1", other, **match)
        for name, other in {"BC": "bc", "diffusion": "ddim_fair"}.items()
    ]


def _with_fair_ddim(experiment: str) -> pd.DataFrame:
    return published(experiment).rename(index={"ddim": "ddim_fair"})


def on_libero(results: Results) -> list[Claim]:
    """Not run unless all six tasks are."""
    table = Evidence(
        results.where(task=LIBERO if set(LIBERO) <= set(results.frame["task"]) else []), published("libero")
    )
    return [
        table.gain("On LIBERO, RF-POLICY succeeds more often than BC", "success", "rf_policy", "bc", at_least=GAIN),
        table.gain("On LIBERO, RF-POLICY matches DDIM", "success", "rf_policy", "ddim", at_least=-MATCH),
        table.gain("On LIBERO, RF-POLICY matches fair DDIM", "success", "rf_policy", "ddim_fair", at_least=-MATCH),
        table.gain("On LIBERO, RF-POLICY is more diverse than BC", "diversity", "rf_policy", "bc", at_least=GAIN),
        table.level("On LIBERO, RF-POLICY needs one or two network calls", "nfe", "rf_policy", at_most=2),
    ]


def ours_on_libero(results: Results) -> list[Claim]:
    """What this project asks of its own method."""
    table, paper = Evidence(results), published("libero").loc["rf_policy"]
    return [
        table.level("Ours succeeds as often as the paper's RF-POLICY", "success", "ours", at_least=paper["success"]),
        table.level("And with no more network calls", "nfe", "ours", at_most=paper["nfe"]),
    ]


def on_images(results: Results, data: str) -> list[Claim]:
    def over_time(metric: str, start: float, end: float) -> pd.Series:
        frame = results.where(metric=metric).frame
        return frame[frame["t"].between(start, end)].groupby("seed")["value"].mean()

    def ratio(text: str, rival: str) -> Claim:
        return Claim(
            f"On {data}, {text}",
            f"distance over that of {rival} at equal NFE",
            _distance_ratio(results, rival),
            at_most=1 - GAIN,
        )

    rise = estimate(over_time("variance", 0.9, 1) / over_time("variance", 0, 0.1))
    return [
        Claim(
            f"On {data}, paths are nearly straight",
            "mean cosine to the first velocity",
            estimate(over_time("cosine", 0, 1)),
            at_least=0.9,
        ),
        Claim(f"On {data}, variance rises towards the end", "its last tenth over its first", rise, at_least=1 + GAIN),
        ratio("adaptive steps beat Euler at equal NFE", "euler"),
        ratio("they beat one uneven schedule for all pictures", "uneven"),
    ]


def _distance_ratio(results: Results, rival: str) -> Estimate:
    """The geometric mean over the adaptive solver's settings. The rival's curve is interpolated on log scales."""
    ratios = []
    for _, rows in results.where(metric=["nfe", "distance"]).frame.groupby("seed"):
        points = np.log(rows.pivot_table("value", ["method", "setting"], "metric"))
        own, other = points.loc["adaptive"], points.loc[rival]
        own = own[own["nfe"].between(other["nfe"].min(), other["nfe"].max())]
        ratios.append(np.exp(np.mean(own["distance"] - np.interp(own["nfe"], other["nfe"], other["distance"]))))
    return estimate(ratios)
