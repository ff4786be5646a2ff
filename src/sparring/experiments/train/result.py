"""Carrying a run out: learning, and then evaluating."""

import dataclasses
import functools
import re
from dataclasses import dataclass
from pathlib import Path

import pydantic

from sparring.api.factory import GameFactory
from sparring.core.errors import InputError
from sparring.core.progress import Progress, Watcher, ignore
from sparring.experiments.train.loop import RunOptions, train_loop
from sparring.experiments.train.opponents import kept_opponent
from sparring.experiments.train.play_policy import evaluate_best_way
from sparring.play.evaluation import Evaluation, measure
from sparring.play.matchup import Matchup
from sparring.play.players import RANDOM, PlayerRef
from sparring.runs.plans import LEARNERS, RIVAL
from sparring.runs.results import FolderResult
from sparring.runs.saved_run import SavedRun

PICTURE_ROUNDS = 32


@dataclass(frozen=True)
class Training(FolderResult):
    run: Path
    game: str
    agent: str
    steps: int
    episodes: int
    seconds: float
    """Learning alone, without start-up, saving or evaluation."""
    converged: bool | None
    """None where training had a fixed length."""
    eval: Evaluation
    against: list[Evaluation] = dataclasses.field(default_factory=list)
    """With two seats, how it does against each of its opponents and of the game's bots."""
    rival: "Training | None" = None
    notes: list[str] = dataclasses.field(default_factory=list)


@functools.cache
def _adapter() -> pydantic.TypeAdapter[Training]:
    return pydantic.TypeAdapter(Training)


def stored_result(run: SavedRun) -> Training | None:
    """The result of a finished run. One that cannot be read can be worked out again, so it counts as none."""
    try:
        result = _adapter().validate_python(run.folder.read_result())
    except (InputError, pydantic.ValidationError):
        return None
    rival = result.rival and dataclasses.replace(result.rival, run=run.folder.rival.path)
    result = dataclasses.replace(result, run=run.folder.path, rival=rival)
    return result if result.steps == run.facts["steps"] else None


def train_and_evaluate(run: SavedRun, factory: GameFactory, running: RunOptions) -> Training:
    """Takes a run whose folder we hold from its last save to its evaluation."""
    running.watcher(Progress("Preparing", 0, None, str(run.folder.path)))
    train_loop(run, factory, running)
    first, *rivals = SavedRun(run.folder.path).with_rival()
    rival = _conclude(rivals[0], factory, first, None, running.watcher) if rivals else None
    return _conclude(first, factory, rivals[0] if rivals else None, rival, running.watcher)


def _conclude(
    run: SavedRun, factory: GameFactory, other: SavedRun | None, rival: Training | None, watcher: Watcher
) -> Training:
    played = _examine(run, factory, other, watcher)
    plan, against = run.plan, played if played[0].opponent else []
    result = Training(
        run.folder.path,
        plan.game.name,
        plan.setup.agent,
        **run.facts,
        eval=played[0],
        against=against,
        rival=rival,
        notes=factory.notes(factory.settings_type.read(plan.setup.game_settings))
        + run.algorithm.notes(run.metrics, plan.setup.agent_settings),
    )
    run.folder.write_result(result)
    return result


def _examine(
    run: SavedRun, factory: GameFactory, other: SavedRun | None, watcher: Watcher
) -> list[Evaluation]:
    """With two seats it keeps replays, and begins with its only opponent or else the examiner."""
    settings = factory.settings_type.read(run.plan.setup.game_settings)
    me = PlayerRef(run.folder.path, run.plan.setup.agent)
    if run.spec.seats == 1:
        return [evaluate_best_way(run, Matchup(factory, settings, me, seed=run.plan.seed), watcher)]
    met = [
        kept_opponent(run.folder, index, name)
        for index, name in enumerate(run.plan.opponents)
        if name not in LEARNERS
    ]
    if other is not None:
        met.insert(0, PlayerRef(other.folder.path, RIVAL))
    bots = [
        PlayerRef(name) for name in (factory.eval_opponent, RANDOM, *(f"bot:{name}" for name in factory.bots))
    ]
    opponents = {each.name: each for each in (met + bots if len(run.plan.opponents) == 1 else bots + met)}
    results = []
    for number, opponent in enumerate(opponents.values(), start=1):
        watcher(Progress("Evaluating", number - 1, len(opponents)))
        match = Matchup(factory, settings, me, opponent, run.plan.seed)
        results.append(measure(match, PICTURE_ROUNDS if run.spec.observations.is_picture else None, ignore))
        match.record().write(
            run.folder.replays / f"{number}-{re.sub(r'[^a-zA-Z0-9]+', '-', opponent.name)[-40:]}.json"
        )
    return results
