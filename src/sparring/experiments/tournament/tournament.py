"""Setting up and playing a round robin, new or resumed."""

import collections
import functools
import itertools
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sparring.api.factory import GameFactory
from sparring.core.arrays import Array
from sparring.core.errors import InputError, require_count, require_seed
from sparring.core.progress import Progress, Watcher, deferred_interrupt, ignore
from sparring.core.settings import refuse_unknown
from sparring.experiments.consent import TrustedCode
from sparring.experiments.execution.executor import Executor
from sparring.experiments.setup import complete_game_settings
from sparring.experiments.tournament.batch import RoundBatch, play_batch
from sparring.experiments.tournament.standings import SavedTournament, Tournament
from sparring.experiments.train.opponents import load_opponent, save_opponents
from sparring.experiments.train.planning import as_player_list
from sparring.play.matchup import PYTHON_GAME_COPIES
from sparring.play.players import PlayerRef, is_custom_bot, require_two_teams
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import SELF, Participant, TournamentPlan
from sparring.runs.stored_games import GameName, find_game, reopen_game, settings_from, short_name, store_game
from sparring.runs.tournament_store import UNPLAYED, TournamentStore

MAX_PLAYERS, MAX_ROUNDS = 1000, 25_000_000
MAX_COPIES, MAX_OBSERVATION_BYTES = 4096, 2**27


def tournament(
    game: GameName,
    *players: PathLike | Sequence[PathLike],
    rounds: int = 25,
    preset: str | None = None,
    settings: Mapping[str, Any] = {},
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    out: PathLike | None = None,
    watcher: Watcher = ignore,
) -> Tournament:
    """Every pair of runs and bots plays `rounds` rounds in each seating, all on the same seeds."""
    names = [name for each in players for name in as_player_list(each)]
    with Executor(workers, cluster) as executor:
        return run_tournament(find_game(game), names, rounds, preset, settings, seed, out, executor, watcher)


def run_tournament(
    factory: GameFactory,
    names: Sequence[PathLike | PlayerRef],
    rounds: int,
    preset: str | None,
    settings: Mapping[str, Any],
    seed: int,
    out: PathLike | None,
    executor: Executor,
    watcher: Watcher,
) -> Tournament:
    require_seed(seed)
    require_count("the number of players", len(names), minimum=2, maximum=MAX_PLAYERS)
    require_count("rounds", rounds, maximum=MAX_ROUNDS // len(names) ** 2)
    refuse_unknown(settings, factory.settings_type)
    preset_settings = factory.tournament_preset if preset else {}
    base_settings = complete_game_settings(factory, preset, {**preset_settings, **settings})
    base_settings = factory.resolve(base_settings, False)
    player_refs = [name if isinstance(name, PlayerRef) else PlayerRef(name) for name in names]
    obs_bytes = 1
    with factory.make(base_settings) as probe:
        require_two_teams(factory, probe)
        for player_ref in player_refs:  # refuses one that does not fit, before any round is played
            obs_bytes = max(obs_bytes, player_ref.make_for(factory, probe).spec.observations.size)

    # The game ticks as often as it must for each player to decide at its own pace.
    game_settings, periods = base_settings.plain(), [1] * len(player_refs)
    if factory.period_setting is not None:
        periods = [
            _period(each, factory, game_settings, keeps_own=factory.period_setting not in settings)
            for each in player_refs
        ]
        game_settings[factory.period_setting] = math.gcd(*periods)
    compiled_copies = min(MAX_COPIES, -(-MAX_OBSERVATION_BYTES // obs_bytes // 2))
    plan = TournamentPlan(
        seed=seed,
        rounds=rounds,
        thesis_rules=preset is not None,
        players=[
            _participant(player_ref, name, period // math.gcd(*periods))
            for player_ref, name, period in zip(player_refs, _unique_names(player_refs), periods, strict=True)
        ],
        actions=probe.spec.actions.n if probe.spec.actions.is_discrete else 1,
        copies=compiled_copies if probe.is_compiled else PYTHON_GAME_COPIES,
        game_settings=game_settings,
        game=store_game(factory),
    )
    if not plan.meetings.any():
        raise InputError("under the thesis's rules no two of these players meet.")
    folder = Folder.choose(out, f"tournament {short_name(factory.name)}")
    with folder.created():
        save_opponents(folder, player_refs)
        folder.write_plan(plan)
        return _play(folder, plan, factory, executor, watcher)


def resume_tournament(
    folder: Folder, plan: TournamentPlan, trusted: TrustedCode, executor: Executor, watcher: Watcher
) -> Tournament:
    if (saved := SavedTournament(folder, plan)).is_finished:
        folder.ensure_result(saved.result)
        return saved.result
    factory = reopen_game(plan.game, trusted.games)
    settings = factory.settings_type.read(plan.game_settings)
    code, bots = settings.code(), [each.bot for each in plan.players if each.bot]
    trusted.require({key: code[key] for key in code.keys() & trusted.settings}, bots)
    # Who wins does not depend on a reward function, so a folder need not make us import one.
    plan = plan.model_copy(update={"game_settings": settings.without_code(trusted.settings)})
    with folder.locked():
        return _play(folder, plan, factory, executor, watcher)


def _period(
    player_ref: PlayerRef, factory: GameFactory, game_settings: Mapping[str, Any], keeps_own: bool
) -> int:
    plan = player_ref.run.plan if player_ref.run and keeps_own else None
    trained_with = settings_from(plan.game, plan.setup, factory) if plan else {}
    return {**game_settings, **trained_with}[factory.period_setting or ""]


def _unique_names(player_refs: Sequence[PlayerRef]) -> list[str]:
    """Returns the players' names, with a number added to any that is already taken."""
    names: dict[str, None] = {}
    for player_ref in player_refs:
        name, count = player_ref.name, 2
        while name in names:
            name, count = f"{player_ref.name} ({count})", count + 1
        names[name] = None
    return list(names)


def _participant(player_ref: PlayerRef, name: str, ticks: int) -> Participant:
    if player_ref.onnx_model is not None:
        return Participant(name=name, ticks=ticks)
    if player_ref.run is None:
        if player_ref.is_tabular:
            raise InputError(f"{player_ref.name} is a Q-table file. A tournament takes runs and bots.")
        return Participant(name=name, bot=player_ref.name, ticks=ticks)
    plan = player_ref.run.plan
    return Participant(
        name=name,
        ticks=ticks,
        seat=plan.setup.wrapper_settings["seat"],
        is_global=plan.opponents == [SELF],
        is_unfinished=player_ref.is_unfinished,
    )


def _play(
    folder: Folder, plan: TournamentPlan, factory: GameFactory, executor: Executor, watcher: Watcher
) -> Tournament:
    watcher(Progress("Preparing", 0, None, str(folder.path)))
    store = TournamentStore(folder, plan)
    played = store.read()[0]["outcome"] != UNPLAYED
    batches = [(pairs, seeds) for pairs, seeds in _batches(plan) if not played[(*pairs[0], seeds[0])]]

    @functools.lru_cache(256)
    def player_ref(number: int) -> PlayerRef:
        return load_opponent(folder, number, plan.players[number].bot or f"player {number + 1}")

    executor.register_files(factory, [plan.game_settings], [each.bot for each in plan.players if each.bot])
    jobs = (
        RoundBatch(
            plan, factory, {number: player_ref(number) for number in np.unique(pairs).tolist()}, pairs, seeds
        )
        for pairs, seeds in batches
    )
    done, total = int(played.sum()), int(plan.meetings.sum()) * plan.rounds
    since = time.perf_counter()
    # Compiled games and their own bots release the GIL. Only those play more copies than outside games do.
    is_compiled = plan.copies > PYTHON_GAME_COPIES and all(
        each.bot and not is_custom_bot(each.bot) for each in plan.players
    )
    with deferred_interrupt() as interrupted:
        for parts in executor.run(play_batch, jobs, interrupted, len(batches), in_threads=is_compiled):
            for part in parts:
                now = time.perf_counter()
                store.add(part, now - since)
                done, since = done + part.rounds.size, now
            watcher(Progress("Playing", done, total, f"{done:,} rounds"))
    result = SavedTournament(folder, plan).result
    folder.write_result(result)
    return result


def _batches(plan: TournamentPlan) -> Iterator[tuple[Array, Array]]:
    """Yields batches as (pairs, seeds). Two groups meet in each, so that few networks fill many seats."""
    players, seeds = len(plan.players), min(plan.rounds, max(1, plan.copies // 2))
    group = max(1, min(math.isqrt(plan.copies // (2 * seeds)), -(-players // 4)))
    pairs_by_groups = collections.defaultdict(list)
    for pair in np.argwhere(plan.meetings).tolist():
        pairs_by_groups[min(pair) // group, max(pair) // group].append(pair)
    for pairs, first in itertools.product(pairs_by_groups.values(), range(0, plan.rounds, seeds)):
        yield np.array(pairs), np.arange(first, min(first + seeds, plan.rounds))
