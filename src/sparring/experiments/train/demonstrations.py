"""Plays a folder of replays again, to find what one of their players saw and did."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sparring.api.algorithm import Budget, Demonstrations
from sparring.api.factory import GameFactory
from sparring.api.protocols import RealTime, Timed
from sparring.api.registry import find_algorithm
from sparring.core.arrays import Array
from sparring.core.errors import InputError, unknown
from sparring.play.match import Match
from sparring.play.players import PlayerRef
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import Setup
from sparring.runs.replay import HUMAN, Replay
from sparring.wrappers.timing import NO_ACTION

MAX_DECISIONS, MAX_BYTES = 10**6, 2**30
"""The newest replays are read until their decisions pass one of these."""


def holds_replays(path: PathLike) -> bool:
    folder = Folder(path)
    return not folder.plan_file.exists() and bool(_replay_files(folder.path))


def imitation_of(
    path: PathLike, player: str | None, factory: GameFactory, setup: Setup, seed: int
) -> PlayerRef:
    """Returns a policy for `setup` that imitates `player`, by default the one whom the replays are about."""
    folder, agent = Folder(path).path, find_algorithm(setup.agent)
    replays = {file: Replay.read(file) for file in _replay_files(folder)}
    own = {file: each for file, each in replays.items() if factory.matches(each.game.name, each.game.content)}
    if not own:
        others = ", ".join(sorted({each.game.name for each in replays.values()}))
        raise InputError(f"{folder} has replays of {others}, and none of {factory.name}.")
    player = _choose_player(list(own.values()), player)
    learner = agent(setup.spec, agent.settings_type.read(setup.agent_settings), seed, Budget(), 1)
    limit = min(MAX_DECISIONS, MAX_BYTES // setup.spec.observations.size)
    decisions = itertools.chain.from_iterable(
        _decisions(file, replay, replay.players.index(player), factory, setup)
        for file, replay in own.items()
        if player in replay.players
    )
    if not (rows := list(itertools.islice(decisions, limit))):
        raise InputError(f"{player} takes no action in the replays of {folder}.")
    obs, legal, actions, episode_start = map(np.array, zip(*rows, strict=True))
    learner.imitate(Demonstrations(obs, legal if setup.spec.masked else None, actions, episode_start))
    arrays = {name: array for name, array in learner.state().items() if agent.is_policy_array(name)}
    return PlayerRef.in_memory(f"{player} in {folder}", setup, arrays)


def _replay_files(folder: Path) -> list[Path]:
    """Returns them from the last by name, which in the arena is the newest."""
    files = folder.iterdir() if folder.is_dir() else ()
    return sorted(
        (each for each in files if each.suffix.lower() == ".json" and each.name[0] != "."), reverse=True
    )


def _choose_player(replays: Sequence[Replay], named: str | None) -> str:
    """Prefers people to agents, then whoever has played most, and then whoever was named first."""
    rounds = collections.Counter(name for each in replays for name in set(each.players))
    if named is not None:
        if found := next((name for name in (named, HUMAN + named) if name in rounds), None):
            return found
        raise unknown("player to imitate", named, rounds)
    if len(people := sorted(name for name in rounds if name.startswith(HUMAN))) > 1:
        raise InputError(
            f"the replays have several people: {', '.join(people)}. Choose with --set imitate=NAME."
        )
    firsts = collections.Counter(each.players[0] for each in replays)
    ranks = {name: (name in people, count, firsts[name]) for name, count in rounds.items()}
    if len(best := sorted(name for name in ranks if ranks[name] == max(ranks.values()))) > 1:
        raise InputError(f"{' and '.join(best)} have played equally much. Choose with --set imitate=NAME.")
    return best[0]


def _decisions(
    file: Path, replay: Replay, team: int, factory: GameFactory, setup: Setup
) -> Iterator[tuple[Array, Array | None, Array, bool]]:
    """Yields a row of `Demonstrations` for each decision of the team, at the learner's decision period."""
    settings = factory.settings_type.read(factory.settings_type.read(replay.settings).without_code())
    learner_ms = factory.decision_ms(factory.settings_type.read(setup.game_settings))
    period, space = (
        max(1, round((learner_ms or 1) / (factory.decision_ms(settings) or 1))),
        setup.spec.observations,
    )
    with factory.make(settings) as game:
        try:
            replay.require_fit(factory, game)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        if (write_obs := game.viewer(space)) is None or game.spec.actions.size != setup.spec.actions.size:
            raise InputError(
                f"{file} was played with other observations or actions. Give its settings with --set."
            )
        places = np.flatnonzero(np.array(game.spec.team_of) == team)
        if isinstance(game, Timed):
            game.set_timing(places, period, 0)
        game.reset(np.array([replay.seed], np.uint64))
        match = Match(game, [])
        actions = np.array(replay.actions, match.actions.dtype).reshape(-1, *match.actions.shape[1:])
        rows: dict[int, list[tuple[Array, Array | None, Array, bool]]] = {
            seat: [] for seat in places.tolist()
        }
        for step in range(len(actions)):
            for seat in rows if step % period == 0 else ():
                action = _main_action(actions[:, seat], step, period if isinstance(game, RealTime) else 1)
                if game.acting[0, seat] and not (game.spec.actions.counts and np.all(action == NO_ACTION)):
                    obs = np.empty((1, *space.shape), space.dtype)
                    write_obs(np.array([seat]), obs, False)
                    legal = None if game.legal is None else game.legal[0, seat].copy()
                    rows[seat].append((obs[0], legal, action, not rows[seat]))
            match.actions[0] = actions[step]
            match.step()
            if match.episode_start[0]:
                break
    yield from itertools.chain(*rows.values())


def _main_action(actions: Array, first: int, period: int) -> Array:
    """Returns the action that stands for a period: the last that was begun in it, and otherwise the one held.

    A person's keys are recorded many times in a period, and a short tap must not be lost. Action 0 is none.
    """
    if period == 1:
        return np.asarray(actions[first])
    window = actions[first : first + period]
    before = np.append(actions[first - 1] if first else 0, window[:-1])
    begun, held = window[(window != before) & (window > 0)], window[window != NO_ACTION]
    return np.asarray(next((each[-1] for each in (begun, held) if len(each)), NO_ACTION))
