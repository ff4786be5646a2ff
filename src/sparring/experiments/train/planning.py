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
from sparring.experiments.train.opponents import choose_opponents, default_opponents, keep_opponents
from sparring.play.players import RANDOM, PlayerRef
from sparring.runs.checkpoint import save_checkpoint
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import RIVAL, SELF, RunPlan, Setup
from sparring.runs.saved_run import SavedRun
from sparring.runs.stored_games import settings_from, store_game
from sparring.wrappers.seating import other_seat

_FOR_RIVAL = f"{RIVAL}."


@dataclass
class PlannedRun:
    plan: RunPlan
    source_run: PlayerRef | None
    opponents: list[PlayerRef | str]

    def write(self, folder: Folder) -> None:
        make_folder(folder.path)
        if self.source_run is not None:
            save_checkpoint(folder.starting_point, self.source_run.policy_arrays, {})
        keep_opponents(folder, self.opponents)
        folder.write_plan(self.plan)


@dataclass
class RunRequest:
    """What the learners of a run have in common."""

    factory: GameFactory
    preset: str | None
    budget: Budget | None
    opponents: list[PathLike]

    def planned(
        self, agent: str | None, start_from: PathLike | None, chosen: Mapping[str, Any], seed: int
    ) -> PlannedRun:
        factory, source_run = self.factory, None if start_from is None else PlayerRef(start_from)
        if source_run is not None and source_run.run is not None and not source_run.is_tabular:
            agent = agent or source_run.run.plan.setup.agent
            chosen = self._inherited(source_run.run, agent, chosen) | dict(chosen)
        game_settings = complete_game_settings(factory, self.preset, chosen)
        if source_run is not None:
            source_run.align_to(factory, game_settings)
        with factory.make(game_settings, training=True) as probe:
            spec, names = probe.spec, self.opponents
            setup = complete_setup(
                factory, spec, game_settings, agent, self.preset, chosen, source_run is not None, self.budget
            )
            budget = self.budget or default_budget(factory, probe, setup.agent, self.preset)
            if not names and spec.seats == 2:
                names = [RANDOM] if self.preset else default_opponents(factory)
            opponents = choose_opponents(factory, probe, names)
        if names == [SELF]:  # a copy is then a seat, and each round ends for two
            if chosen.get("seat"):
                raise InputError(
                    "with self as its only opponent an agent plays both seats, so it takes no seat."
                )
            setup.agent_settings["envs"] += setup.agent_settings["envs"] % 2
            setup.wrapper_settings["seat"] = None
            budget = self.budget or dataclasses.replace(
                budget, episodes=budget.episodes and 2 * budget.episodes
            )
        if names and setup.agent_settings["envs"] < len(names):
            raise InputError(
                f"each of {len(names)} opponents needs a copy of the game. Set envs={len(names)} or more."
            )
        if source_run is not None:
            _require_teachable(source_run, setup, factory.name)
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

    def _inherited(self, source_run: SavedRun, agent: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """Its network's shape and, in the same game, that game's settings."""
        setup = source_run.plan.setup
        inherited = find_algorithm(agent).inherited_settings(setup.agent_settings)
        played = settings_from(source_run.plan.game, setup, self.factory, chosen)
        return inherited | played | (self.factory.preset(self.preset) if self.preset else {})


def plan_run(
    order: RunRequest,
    agent: str | None,
    start_from: PathLike | None,
    rival: PathLike | None,
    chosen: Mapping[str, Any],
    seed: int,
) -> list[PlannedRun]:
    """A draft for the learner, and one for its rival if it has one."""
    if rival is None:
        if RIVAL in order.opponents or any(key.startswith(_FOR_RIVAL) for key in chosen):
            raise InputError("there is no rival. Name its agent with --rival.")
        planned_runs = [order.planned(agent, start_from, chosen, seed)]
    else:
        if RIVAL not in order.opponents:
            order = dataclasses.replace(order, opponents=[RIVAL, *order.opponents])
        planned_runs = _draft_pair(order, agent, start_from, rival, chosen, seed)
    return planned_runs


def write_planned_runs(folder: Folder, planned_runs: Sequence[PlannedRun]) -> None:
    for planned in reversed(planned_runs):  # once the first plan is there, all is
        planned.write(folder.rival if planned.plan.is_rival else folder)


def listed(players: PathLike | Sequence[PathLike]) -> list[PathLike]:
    return [players] if isinstance(players, str | os.PathLike) else list(players)


def _draft_pair(
    order: RunRequest,
    agent: str | None,
    start_from: PathLike | None,
    rival: PathLike,
    chosen: Mapping[str, Any],
    seed: int,
) -> list[PlannedRun]:
    """A setting goes to each learner that has it. One that begins with `rival.` is the rival's alone."""
    is_class = ":" in str(rival) and not str(rival).startswith("bot:") and not Path(rival).exists()
    rival = trust(str(rival)) if is_class else rival
    rival_from = rival if str(rival) not in ALGORITHMS and not is_class and Path(rival).exists() else None
    if rival_from is None and not is_class and ({":", "/", "\\"} & set(str(rival))):
        raise InputError(
            f"--rival takes an agent or a run folder, and {rival} is neither. A bot is an --opponent."
        )
    names = [
        name or (SavedRun(run).plan.setup.agent if run else default_network(order.preset))
        for name, run in ((agent, start_from), (None if rival_from else str(rival), rival_from))
    ]
    own = {key.removeprefix(_FOR_RIVAL): value for key, value in chosen.items() if key.startswith(_FOR_RIVAL)}
    for key in own:
        if key == "seat" or (
            order.factory.settings_type.takes(key) and key not in order.factory.per_seat_settings
        ):
            raise InputError(f"the two play one game, so the rival cannot have its own {key}.")

    def shared_with(me: str, other: str) -> dict[str, Any]:
        mine, theirs = (find_algorithm(name).settings_type.takes for name in (me, other))
        return {
            key: value
            for key, value in chosen.items()
            if not key.startswith(_FOR_RIVAL) and (mine(key) or not theirs(key))
        }

    first = order.planned(names[0], start_from, shared_with(*names), seed)
    seat = first.plan.setup.wrapper_settings["seat"]
    game = {
        key: value
        for key, value in first.plan.setup.game_settings.items()
        if key not in order.factory.per_seat_settings
    }
    own = shared_with(*reversed(names)) | game | {"seat": seat and other_seat(seat)} | own
    second = order.planned(names[1], rival_from, own, seed ^ 2**63)
    second.plan = second.plan.model_copy(update={"is_rival": True})
    return [first, second]


def count_fitting(setups: Sequence[Setup]) -> int | None:
    """How many such runs this machine has memory for, or None if that sets no limit.

    Replays fill slowly, so one that is too large would fail only after hours. It is refused.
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
    room = min(memory.available / 2**30, memory.total / 2**30 - max(sizes))  # resuming holds one twice
    if sum(sizes) > room:
        raise InputError(
            f"replay would take {sum(sizes):,.1f} GB, but this machine has "
            f"room for {max(room, 0):.1f}. Lower replay."
        )
    return int(room / sum(sizes))


def _require_teachable(source_run: PlayerRef, setup: Setup, game: str) -> None:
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
    advised = None if preset else factory.defaults(game.spec, agent).get("steps")
    return chosen_budget(advised, None) or find_algorithm(agent).default_budget(game, preset)


def chosen_budget(steps: int | None, episodes: int | None) -> Budget | None:
    require_count("steps", steps)
    require_count("episodes", episodes)
    if steps and episodes:
        raise InputError("give --steps or --episodes, not both.")
    return Budget(steps, episodes) if steps or episodes else None
