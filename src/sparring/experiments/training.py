"""Setting up a run, new or resumed."""

import dataclasses
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.agents.base import Budget
from sparring.agents.deep.settings import NetworkSettings
from sparring.core.errors import InputError, require_count
from sparring.core.progress import Watcher, ignore
from sparring.experiments.arena import choose_opponents, keep_opponents, usual_opponents
from sparring.experiments.catalog import (
    AGENTS,
    GameName,
    complete_game_settings,
    complete_setup,
    find_agent,
    find_game,
    reopen_game,
    require_seed,
    settings_from,
    short_name,
    store_game,
)
from sparring.experiments.entrants import RANDOM, Entrant
from sparring.experiments.lessons import Running
from sparring.experiments.saved import SavedRun
from sparring.experiments.trainer import Training, carry_out, stored_result
from sparring.game import Game, Recipe
from sparring.runs.checkpoint import save_checkpoint
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import RIVAL, SELF, RunPlan, Setup

_FOR_RIVAL = f"{RIVAL}."


def train(
    game: GameName,
    *,
    agent: str | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] = {},
    seed: int = 0,
    steps: int | None = None,
    episodes: int | None = None,
    start_from: PathLike | None = None,
    opponent: PathLike | Sequence[PathLike] = (),
    rival: PathLike | None = None,
    device: str = "cpu",
    tensorboard: bool = False,
    out: PathLike | None = None,
    watcher: Watcher = ignore,
) -> Training:
    """Trains an agent, saving as it goes, and evaluates it.

    A `rival` is a second learner, named as an agent or as a run to start from. The two play each other.
    """
    require_seed(seed)
    names = [opponent] if isinstance(opponent, str | os.PathLike) else list(opponent)
    if rival is None and (RIVAL in names or any(key.startswith(_FOR_RIVAL) for key in settings)):
        raise InputError("there is no rival. Name its agent with --rival.")
    names = [RIVAL, *names] if rival is not None and RIVAL not in names else names
    order = _Order(find_game(game), preset, chosen_budget(steps, episodes), names)
    if rival is None:
        drafts = [order.draft(agent, start_from, settings, seed)]
    else:
        drafts = _draft_pair(order, agent, start_from, rival, settings, seed)
    _require_room([draft.plan.setup for draft in drafts])
    folder = Folder.choose(out, f"{short_name(order.recipe.name)} {drafts[0].plan.setup.agent}")
    with folder.claimed():
        for draft in reversed(drafts):  # once the first plan is there, all is
            draft.write(folder.rival if draft.plan.is_rival else folder)
        return carry_out(SavedRun(folder.path), order.recipe, Running(device, tensorboard, watcher))


@dataclass
class _Draft:
    plan: RunPlan
    teacher: Entrant | None
    opponents: list[Entrant | str]

    def write(self, folder: Folder) -> None:
        folder.path.mkdir(exist_ok=True)
        if self.teacher is not None:
            save_checkpoint(folder.starting_point, self.teacher.knowledge, {})
        keep_opponents(folder, self.opponents)
        folder.write_plan(self.plan)


@dataclass
class _Order:
    """What the learners of a run have in common."""

    recipe: Recipe
    preset: str | None
    budget: Budget | None
    opponents: list[PathLike]

    def draft(
        self, agent: str | None, start_from: PathLike | None, chosen: Mapping[str, Any], seed: int
    ) -> _Draft:
        recipe, teacher = self.recipe, None if start_from is None else Entrant(start_from)
        if teacher is not None and teacher.run is not None and not teacher.run.is_tabular:
            agent = agent or teacher.run.plan.setup.agent
            chosen = self._inherited(teacher.run, agent) | dict(chosen)
        game_settings = complete_game_settings(recipe, self.preset, chosen)
        if teacher is not None:
            teacher.align_to(recipe, game_settings)
        with recipe.make(game_settings, training=True) as probe:
            spec, names = probe.spec, self.opponents
            setup = complete_setup(
                recipe, spec, game_settings, agent, self.preset, chosen, teacher is not None
            )
            budget = self.budget or usual_budget(recipe, probe, setup.agent, self.preset)
            if not names and spec.seats == 2:
                names = [RANDOM] if self.preset else usual_opponents(recipe)
            opponents = choose_opponents(recipe, probe, names)
        if names == [SELF]:  # a copy is then a seat, and each round ends for two
            if chosen.get("seat"):
                raise InputError(
                    "with self as its only opponent an agent plays both seats, so it takes no seat."
                )
            setup.agent_settings["envs"] += setup.agent_settings["envs"] % 2
            setup.agent_settings["seat"] = None
            budget = self.budget or dataclasses.replace(
                budget, episodes=budget.episodes and 2 * budget.episodes
            )
        if names and setup.agent_settings["envs"] < len(names):
            raise InputError(
                f"each of {len(names)} opponents needs a copy of the game. Set envs={len(names)} or more."
            )
        if teacher is not None:
            _require_teachable(teacher, setup, recipe.name)
        plan = RunPlan(
            seed=seed,
            budget=budget,
            started_from=teacher.name if teacher else None,
            opponents=[each if isinstance(each, str) else each.name for each in opponents],
            earlier_opponents=teacher.run.plan.all_opponents if teacher and teacher.run else [],
            setup=setup,
            game=store_game(recipe),
        )
        return _Draft(plan, teacher, opponents)

    def _inherited(self, teacher: SavedRun, agent: str) -> dict[str, Any]:
        """Its network's shape and, in the same game, that game's settings."""
        setup = teacher.plan.setup
        inherited = find_agent(agent).settings_to_go_on(setup.agent_settings)
        played = settings_from(teacher.plan.game, setup, self.recipe)
        return inherited | played | (self.recipe.preset(self.preset) if self.preset else {})


def _draft_pair(
    order: _Order,
    agent: str | None,
    start_from: PathLike | None,
    rival: PathLike,
    chosen: Mapping[str, Any],
    seed: int,
) -> list[_Draft]:
    """A setting goes to each learner that has it. One that begins with `rival.` is the rival's alone."""
    rival_from = rival if str(rival) not in AGENTS and Path(rival).exists() else None
    if rival_from is None and ({":", "/", "\\"} & set(str(rival))):
        raise InputError(
            f"--rival takes an agent or a run folder, and {rival} is neither. A bot is an --opponent."
        )
    names = [
        name or (SavedRun(run).plan.setup.agent if run else "drqn" if order.preset else "ppo")
        for name, run in ((agent, start_from), (None if rival_from else str(rival), rival_from))
    ]
    own = {key.removeprefix(_FOR_RIVAL): value for key, value in chosen.items() if key.startswith(_FOR_RIVAL)}
    for key in own:
        if key == "seat" or (order.recipe.settings_type.takes(key) and key not in order.recipe.personal):
            raise InputError(f"the two play one game, so the rival cannot have its own {key}.")

    def shared_with(me: str, other: str) -> dict[str, Any]:
        mine, theirs = (find_agent(name).settings_type.takes for name in (me, other))
        return {
            key: value
            for key, value in chosen.items()
            if not key.startswith(_FOR_RIVAL) and (mine(key) or not theirs(key))
        }

    first = order.draft(names[0], start_from, shared_with(*names), seed)
    seat = first.plan.setup.agent_settings["seat"]
    game = {
        key: value
        for key, value in first.plan.setup.game_settings.items()
        if key not in order.recipe.personal
    }
    own = shared_with(*reversed(names)) | game | {"seat": seat and 3 - seat} | own
    second = order.draft(names[1], rival_from, own, seed ^ 2**63)
    second.plan = second.plan.model_copy(update={"is_rival": True})
    return [first, second]


def _require_room(setups: Sequence[Setup]) -> None:
    """Replays fill slowly, so one that is too large would fail only after hours."""
    agents = [find_agent(setup.agent) for setup in setups]
    sizes = [
        agent.replay_bytes(setup.spec, agent.settings_type.read(setup.agent_settings)) / 2**30
        for agent, setup in zip(agents, setups, strict=True)
    ]
    if any(sizes):
        import psutil

        memory = psutil.virtual_memory()
        room = min(memory.available / 2**30, memory.total / 2**30 - max(sizes))  # resuming holds one twice
        if sum(sizes) > room:
            raise InputError(
                f"replay would take {sum(sizes):,.1f} GB, but this machine has "
                f"room for {max(room, 0):.1f}. Lower replay."
            )


def _require_teachable(teacher: Entrant, setup: Setup, game: str) -> None:
    if teacher.agent is None or teacher.agent.knowledge != find_agent(setup.agent).knowledge:
        raise InputError(f"{teacher.name} has learned nothing that {setup.agent} can start from.")
    teacher.require_fit(setup.spec, game)
    if teacher.run is not None and not teacher.run.is_tabular:
        for key, value in NetworkSettings.read(teacher.run.plan.setup.agent_settings).plain().items():
            if value != setup.agent_settings[key]:
                raise InputError(
                    f"{key} cannot differ from that of {teacher.name}, whose network this run starts from."
                )


def resume_run(
    path: PathLike,
    steps: int | None,
    episodes: int | None,
    vouched: Sequence[Recipe],
    named: Mapping[str, Any],
    running: Running,
) -> Training:
    budget, run = chosen_budget(steps, episodes), SavedRun(path)
    if run.plan.is_rival:
        raise InputError(
            f"{run.folder.path} is the rival of a pair. Resume the folder above it, or train --from it."
        )
    if run.plan.is_frozen:
        raise InputError(f"{run.folder.path} holds a player alone. To go on from it, use train --from.")
    if run.folder.checkpoint.exists():
        for unit, total in (("steps", steps), ("episodes", episodes)):
            if total is not None and total < min(run.facts[unit], getattr(run.plan.budget, unit) or math.inf):
                raise InputError(
                    f"{run.folder.path} has already played {run.facts[unit]:,} "
                    f"{unit}. --{unit} is the new total."
                )
        if budget in (None, run.plan.budget) and not named and (result := stored_result(run)):
            return result
    recipe = reopen_game(run.plan.game, vouched)
    require_named(_stored_code(run, recipe), named)
    with run.folder.held():
        for each in reversed(run.with_rival()):
            each.folder.result_file.unlink(missing_ok=True)
            if budget is not None:
                each.folder.write_plan(each.plan.model_copy(update={"budget": budget}))
        return carry_out(SavedRun(path), recipe, running)


def _stored_code(run: SavedRun, recipe: Recipe) -> dict[str, str]:
    code: dict[str, str] = {}
    for each, prefix in zip(run.with_rival(), ("", _FOR_RIVAL), strict=False):
        stored = recipe.settings_type.read(each.plan.setup.game_settings).code()
        code |= {prefix + key: name for key, name in stored.items() if code.get(key) != name}
    return code


def require_named(code: Mapping[str, str], named: Mapping[str, Any]) -> None:
    """A folder alone never makes us import the `code` that its settings name."""
    for key in code.keys() | named.keys():
        if key not in code:
            raise InputError(f"resume cannot change {key}. Use train --from.")
        if code[key] != named.get(key):
            raise InputError(
                f"this run's {key} is Python code. If you trust it, pass --set {key}={code[key]}"
            )


def usual_budget(recipe: Recipe, game: Game, agent: str, preset: str | None) -> Budget:
    advised = None if preset else recipe.advice(game.spec, agent).get("steps")
    return chosen_budget(advised, None) or find_agent(agent).default_budget(game, preset)


def chosen_budget(steps: int | None, episodes: int | None) -> Budget | None:
    require_count("steps", steps)
    require_count("episodes", episodes)
    if steps and episodes:
        raise InputError("give --steps or --episodes, not both.")
    return Budget(steps, episodes) if steps or episodes else None
