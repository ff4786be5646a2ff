"""A controlled trial of the reward styles.

Among the study's pairs, an agent's habits depend more on its partner than on its reward. Here the four styles
learn from one seed against the same scripted opponents, so that they differ in their reward alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from sparring.api.algorithm import Budget
from sparring.core.arrays import Array, Arrays
from sparring.experiments.train.planning import RunRequest, plan_run
from sparring.experiments.train.run_jobs import RunJob
from sparring.games.fight.game import FightFactory
from sparring.games.fight.keys import KINDS
from sparring.games.fight.rewards import STYLES
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import FightStudyPlan
from sparring.studies.claims import Evidence, Finding, check_claim

REPEATS_FOR_EACH, STEPS = 3, 1_000_000
"""It has so many repeats for each of the study's."""
OPPONENTS: list[PathLike] = ["bot:random", "bot:masher", "bot:rusher", "bot:kiter"]
SECONDS, SMALL_SECONDS, SMALL_POINTS = "Seconds to win", 1, 5
_CLAIMS = (
    ("aggro", "wins sooner", SECONDS, "Vanilla's seconds to win less its own"),
    ("aggro", "attacks more", "Attacking", "Its percentage of attacks less vanilla's"),
    ("kite", "moves more", "Moving", "Its percentage of movements less vanilla's"),
    ("tank", "blocks more", "Blocking", "Its percentage of blocks less vanilla's"),
)


def trial_folder(study: Folder, repeat: int) -> Folder:
    return Folder(study.path / f"repeat-styles-{repeat + 1}")


def trial_jobs(plan: FightStudyPlan, folder: Folder, seed: int) -> Iterator[RunJob]:
    steps, factory = min(plan.budget.steps or STEPS, STEPS), FightFactory()
    learner: dict[str, Any] = {
        "envs": 256,
        "horizon": 16,
        "minibatch": 1024,
        "hidden": 64,
        "gamma": 0.99,
        "shaping": 1,
    }
    learner |= {"learning_rate": f"linear:0.004:0.0002:{steps}:steps", "entropy": 0.01}
    request = RunRequest(factory, None, Budget(steps), OPPONENTS)
    for style in STYLES:
        settings = plan.game_settings | learner | {"observation": "state", "reward": style}
        planned = partial(plan_run, request, "ppo", None, None, settings, seed)
        yield RunJob(factory, [Folder(folder.path / style)], planned)


def effects(measures: Sequence[Arrays], own: Sequence[int], vanilla: Sequence[int]) -> Arrays:
    """Returns each measure's mean over the `own` players less that over `vanilla`, by repeat."""
    return {
        name: np.array([each[name][own].mean() - each[name][vanilla].mean() for each in measures])
        * (100 if name in KINDS else 1)
        for name in measures[0]
    }


def check_style_claims(cases: Mapping[str, Mapping[str, Mapping[str, Array]]]) -> Iterator[Finding]:
    """Takes the effects by case, style and measure."""
    for style, claim, measure, what in _CLAIMS:
        sign, small = (-1, SMALL_SECONDS) if measure == SECONDS else (1, SMALL_POINTS)
        for case, by_style in cases.items():
            evidence = Evidence(what, sign * by_style[style][measure], above=0, small=small)
            yield check_claim(f"{style.capitalize()} {claim}", case, evidence)
