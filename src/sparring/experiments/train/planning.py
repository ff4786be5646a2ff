"""Planning a run: from what a user asks for to every setting, opponent and starting weight."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.api.algorithm import Budget
from sparring.api.factory import GameFactory
from sparring.api.game import Game
from sparring.api.registry import ALGORITHMS, find_algorithm, trust
from sparring.core.errors import InputError, require_count
from sparring.core.io.files import make_folder
from sparring.experiments.setup import complete_game_settings, complete_setup, default_network
from sparring.experiments.train.demonstrations import holds_replays, imitation_of
from sparring.experiments.train.opponents import (
    choose_opponents,
    default_opponents,
    fit_envs_to_seats,
    plays_all_seats,
    save_opponents,
)
from sparring.play.players import RANDOM, PlayerRef
from sparring.runs.checkpoint import save_checkpoint
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import RIVAL, SELF, RunPlan, Setup
from sparring.runs.saved_run import SavedRun
from sparring.runs.stored_games import settings_from, store_game
from sparring.wrappers.seating import other_seat

MAX_MINUTES = 10**6
_RIVAL_PREFIX = f"{RIVAL}."


@dataclass
class PlannedRun:
    plan: RunPlan
    source_run: PlayerRef | None
    opponents: list[PlayerRef | str]

    def write(self, folder: Folder) -> None:
        make_folder(folder.path)
        if self.source_run is not None:
            save_checkpoint(folder.starting_point, self.source_run.policy_arrays, {})
        save_opponents(folder, self.opponents)
        folder.write_plan(self.plan)


@dataclass
class RunRequest:
    """What the learners of a run have in common."""

    factory: GameFactory
    preset: str | None
    budget: Budget | None
    opponents: list[PathLike]

    def plan_learner(
        self, agent: str | None, start_from: PathLike | None, overrides: Mapping[str, Any], seed: int
    ) -> PlannedRun:
        factory = self.factory
        replays = start_from if start_from is not None and holds_replays(start_from) else None
        source_run = None if start_from is None or replays else PlayerRef(start_from)
        overrides = dict(overrides)
        if (imitated := overrides.pop("imitate", None)) is not None and not replays:
            raise InputError("imitate names a player in a folder of replays. Give that with --from.")
        if replays:
            agent = agent or "ppo"
        if source_run is not None and source_run.run is not None and not source_run.is_tabular:
            agent = agent or source_run.run.plan.setup.agent
            overrides = self._inherited(source_run.run, agent, overrides) | dict(overrides)
        game_settings = complete_game_settings(factory, self.preset, overrides, training=True)
        for_table = find_algorithm(agent).is_tabular if agent else getattr(source_run, "is_tabular", None)
        can_wait = "waiting" in find_algorithm(agent).handles if agent else not self.preset
        game_settings = factory.resolve(game_settings, for_table, can_wait)
        if source_run is not None:
            source_run.align_to(factory, game_settings)
        with factory.make(game_settings, training=True) as probe:
            spec, names = probe.spec, self.opponents
            agent = agent or (
                default_network(self.preset) if names and spec.searchable else None
            )  # not one that plays itself
            setup = complete_setup(
                factory,
                spec,
                game_settings,
                agent,
                self.preset,
                overrides,
                source_run is not None,
                self.budget or Budget(),
            )
            budget = self.budget or (
                Budget(0) if replays else default_budget(factory, probe, setup.agent, self.preset)
            )
            plays_itself = find_algorithm(setup.agent).plays_itself
            if plays_itself and list(names) not in ([], [SELF]):
                raise InputError(f"{setup.agent} plays itself, so it takes no opponent or rival. ppo does.")
            if plays_itself:
                names = []
            elif not names and spec.has_opponents:
                names = [RANDOM] if self.preset else default_opponents(factory, spec)
            opponents = choose_opponents(factory, probe, names)
        if plays_all_seats(spec, names):  # a copy is then a seat, and each round ends for all
            if overrides.get("seat"):
                raise InputError(
                    "with self as its only opponent, or with none, an agent plays all seats, "
                    "so it takes no seat."
                )
            setup.wrapper_settings["seat"] = None
            if self.budget is None and budget.episodes:
                budget = dataclasses.replace(budget, episodes=spec.seats * budget.episodes)
        if spec.seats > 1 and not plays_itself:
            fit_envs_to_seats(setup, len(names), plays_all_seats(spec, names))
        if source_run is not None:
            _require_compatible_source(source_run, setup, factory.name)
        if replays:
            source_run = imitation_of(replays, imitated and str(imitated), factory, setup, seed)
        plan = RunPlan(
            seed=seed,
            budget=budget,
            started_from=source_run.name if source_run else None,
            opponents=[each if isinstance(each, str) else each.name for each in opponents],
            earlier_opponents=source_run.run.plan.all_opponents if source_run and source_run.run else [],
            setup=setup,
            game=store_game(factory),
        )
        return PlannedRun(plan, source_run, opponents)

    def _inherited(self, source_run: SavedRun, agent: str, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """Returns what a source run passes on: its network's shape and, in the same game, its settings."""
        setup = source_run.plan.setup
        inherited = find_algorithm(agent).inherited_settings(setup.agent_settings)
        game_settings = settings_from(source_run.plan.game, setup, self.factory, overrides)
        return inherited | game_settings | (self.factory.preset(self.preset) if self.preset else {})


def plan_run(
    request: RunRequest,
    agent: str | None,
    start_from: PathLike | None,
    rival: PathLike | None,
    overrides: Mapping[str, Any],
    seed: int,
) -> list[PlannedRun]:
    """Plans the learner's run, and its rival's if it has one."""
    if rival is None:
        if RIVAL in request.opponents or any(key.startswith(_RIVAL_PREFIX) for key in overrides):
            raise InputError("there is no rival. Name its agent with --rival.")
        return [request.plan_learner(agent, start_from, overrides, seed)]
    if RIVAL not in request.opponents:
        request = dataclasses.replace(request, opponents=[RIVAL, *request.opponents])
    return _plan_pair(request, agent, start_from, rival, overrides, seed)


def write_planned_runs(folder: Folder, planned_runs: Sequence[PlannedRun]) -> None:
    for planned in reversed(planned_runs):  # the main plan comes last, to mark the folder complete
        planned.write(folder.rival if planned.plan.is_rival else folder)


def as_player_list(players: PathLike | Sequence[PathLike]) -> list[PathLike]:
    return [players] if isinstance(players, str | os.PathLike) else list(players)


def _plan_pair(
    request: RunRequest,
    agent: str | None,
    start_from: PathLike | None,
    rival: PathLike,
    overrides: Mapping[str, Any],
    seed: int,
) -> list[PlannedRun]:
    """Plans both runs. A setting goes to each learner that has it, or with `rival.` to the rival alone."""
    is_class = ":" in str(rival) and not str(rival).startswith("bot:") and not Path(rival).exists()
    rival = trust(str(rival)) if is_class else rival
    rival_from = rival if str(rival) not in ALGORITHMS and not is_class and Path(rival).exists() else None
    if rival_from is None and not is_class and ({":", "/", "\\"} & set(str(rival))):
        raise InputError(
            f"--rival takes an agent or a run folder, and {rival} is neither. A bot is an --opponent."
        )
    names = [
        name or (SavedRun(run).plan.setup.agent if run else default_network(request.preset))
        for name, run in ((agent, start_from), (None if rival_from else str(rival), rival_from))
    ]
    rival_overrides = {
        key.removeprefix(_RIVAL_PREFIX): value
        for key, value in overrides.items()
        if key.startswith(_RIVAL_PREFIX)
    }
    for key in rival_overrides:
        if key == "seat" or (
            request.factory.settings_type.takes(key) and key not in request.factory.per_seat_settings
        ):
            raise InputError(f"the two play one game, so the rival cannot have its own {key}.")

    def shared_with(name_a: str, name_b: str) -> dict[str, Any]:
        a_takes, b_takes = (find_algorithm(name).settings_type.takes for name in (name_a, name_b))
        return {
            key: value
            for key, value in overrides.items()
            if not key.startswith(_RIVAL_PREFIX) and (a_takes(key) or not b_takes(key))
        }

    first = request.plan_learner(names[0], start_from, shared_with(*names), seed)
    seat = first.plan.setup.wrapper_settings["seat"]
    game = request.factory.shared_settings(first.plan.setup.game_settings)
    rival_overrides = (
        shared_with(*reversed(names)) | game | {"seat": seat and other_seat(seat)} | rival_overrides
    )
    second = request.plan_learner(names[1], rival_from, rival_overrides, seed ^ 2**63)
    second.plan = second.plan.model_copy(update={"is_rival": True})
    return [first, second]


def count_runs_that_fit(setups: Sequence[Setup]) -> int | None:
    """Returns how many such runs this machine has memory for, or None if that sets no limit.

    Replay buffers fill slowly, so one that is too large would fail only after hours. It is refused.
    """
    agents = [find_algorithm(setup.agent) for setup in setups]
    sizes = [
        agent.replay_bytes(setup.spec, agent.settings_type.read(setup.agent_settings)) / 2**30
        for agent, setup in zip(agents, setups, strict=True)
    ]
    if not any(sizes):
        return None
    import psutil

    memory = psutil.virtual_memory()
    free_gb = min(memory.available / 2**30, memory.total / 2**30 - max(sizes))  # resuming holds one twice
    if sum(sizes) > free_gb:
        raise InputError(
            f"replay would take {sum(sizes):,.1f} GB, but this machine has "
            f"room for {max(free_gb, 0):.1f}. Lower replay."
        )
    return int(free_gb / sum(sizes))


def _require_compatible_source(source_run: PlayerRef, setup: Setup, game: str) -> None:
    if (
        source_run.algorithm is None
        or source_run.algorithm.policy_prefixes != find_algorithm(setup.agent).policy_prefixes
    ):
        raise InputError(f"{source_run.name} has learned nothing that {setup.agent} can start from.")
    source_run.require_fit(setup.spec, game)
    if source_run.run is not None and not source_run.is_tabular:
        from sparring.agents.deep.settings import NetworkSettings

        for key, value in NetworkSettings.read(source_run.run.plan.setup.agent_settings).plain().items():
            if value != setup.agent_settings[key]:
                raise InputError(
                    f"{key} cannot differ from that of {source_run.name}, whose network this run starts from."
                )


def default_budget(factory: GameFactory, game: Game, agent: str, preset: str | None) -> Budget:
    suggested_steps = None if preset else factory.defaults(game.spec, agent).get("steps")
    return chosen_budget(suggested_steps, None) or find_algorithm(agent).default_budget(game, preset)


def chosen_budget(steps: int | None, episodes: int | None, minutes: float | None = None) -> Budget | None:
    require_count("steps", steps)
    require_count("episodes", episodes)
    if minutes is not None and not (isinstance(minutes, int | float) and 0 < minutes <= MAX_MINUTES):
        raise InputError(f"minutes should be a number above 0 and at most {MAX_MINUTES:,}, not {minutes!r}.")
    given = [
        name
        for name, limit in (("--steps", steps), ("--episodes", episodes), ("--minutes", minutes))
        if limit
    ]
    if len(given) > 1:
        raise InputError(f"give {given[0]} or {given[1]}, not both.")
    return Budget(steps, episodes, seconds=minutes and 60 * minutes) if given else None
