"""A league's state: who learns, whom each plays next, and what changes after a generation.

Main agents play themselves, their exploiters and the pool. An exploiter plays one main agent alone, to find
its weak points. After each generation a frozen copy of every member joins the pool, and plays all of it.
"""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pydantic
from pydantic import Field

from sparring.api.factory import GameFactory
from sparring.api.registry import find_algorithm
from sparring.core.arrays import Array, Arrays, DamagedStateError, flatten, section
from sparring.core.settings import Settings
from sparring.experiments.league.jobs import EvaluationJob, TrainingJob
from sparring.experiments.league.pool import LeaguePool
from sparring.play.matchup import Matchup
from sparring.play.players import PlayerRef
from sparring.ranking.ratings import fit_ratings
from sparring.runs.checkpoint import load_checkpoint, reporting_damage, save_checkpoint
from sparring.runs.folder import Folder
from sparring.runs.plans import LeaguePlan

PHASES = 4
"""The phases of a generation. Opponents are drawn anew for each, and the league is saved."""
SELF_SHARES, EXPLOITER_SHARES, BOT_SHARES, POOL_SHARES = 2, 2, 2, 4
SHARES = SELF_SHARES + EXPLOITER_SHARES + BOT_SHARES + POOL_SHARES
EXPLOITED = 0.7
"""An exploiter that wins this share of its rounds has found a weakness, and restarts."""


class LeagueSettings(Settings):
    mains: int = Field(1, ge=1, le=32)
    exploiters: int = Field(1, ge=0, le=32)
    exploiter_generations: int = Field(3, ge=1)
    """The most generations before an exploiter restarts."""


@dataclass
class Member:
    name: str
    lives: int = 0
    """How many times it has restarted."""
    age: int = 0
    """The generations since its last restart."""
    episodes: int = 0
    copies: list[int] = field(default_factory=list)
    """Its frozen copies in the pool, one for each generation."""


@dataclass
class _Metadata:
    members: list[Member]
    names: list[str]
    champion: int = 0
    """Its number in the pool, once there is one."""
    legs: int = 0
    """The phases that are finished."""
    seconds: float = 0


class LeagueState:
    def __init__(self, folder: Folder, plan: LeaguePlan) -> None:
        """Loads the last save, or starts a new league if there is none."""
        self.folder, self.plan, self.settings = folder, plan, LeagueSettings.read(plan.settings)
        main_settings = plan.main.settings
        rollout_steps = main_settings["envs"] * main_settings["horizon"]
        self.phase_steps = rollout_steps * max(1, round(main_settings["pool_steps"] / PHASES / rollout_steps))
        self.total_phases = PHASES * -(-plan.steps // (PHASES * self.phase_steps))
        roles = {"main": self.settings.mains, "exploiter": self.settings.exploiters}
        members = [Member(f"{role} {index + 1}") for role, count in roles.items() for index in range(count)]
        arrays: Arrays = {}
        self.meta = _Metadata(members, list(plan.bots))
        self.pool = LeaguePool(self.meta.names, len(plan.bots))
        if folder.checkpoint.exists():
            arrays, facts = load_checkpoint(folder.checkpoint)
            with reporting_damage(folder.checkpoint):
                try:
                    self.meta = pydantic.TypeAdapter(_Metadata).validate_python(facts)
                except pydantic.ValidationError:
                    raise DamagedStateError("it is not a league's") from None
                self.pool = LeaguePool.restored(self.meta.names, len(plan.bots), section(arrays, "pool"))
        self.members = self.meta.members
        self.states = [section(arrays, f"members.{index}") for index in range(len(self.members))]

    @property
    def mains(self) -> list[Member]:
        return self.members[: self.settings.mains]

    @property
    def steps(self) -> int:
        """Returns the steps that each member has played."""
        return self.meta.legs * self.phase_steps

    @property
    def generation_steps(self) -> int:
        return PHASES * self.phase_steps

    def save(self) -> None:
        members = {str(index): state for index, state in enumerate(self.states)}
        arrays = flatten(pool=self.pool.state(), members=members)
        save_checkpoint(self.folder.checkpoint, arrays, dataclasses.asdict(self.meta))

    def training_jobs(self, factory: GameFactory) -> Iterator[TrainingJob]:
        for index, member in enumerate(self.members):
            seed = int(np.random.default_rng([self.plan.seed, index, member.lives]).integers(2**62))
            opponents = self._opponents(index, np.random.default_rng([seed, self.meta.legs]))
            setup = self.plan.main if index < self.settings.mains else self.plan.exploiter
            yield TrainingJob(index, factory, setup, seed, self.phase_steps, self.states[index], opponents)

    def evaluation_jobs(self, factory: GameFactory) -> Iterator[EvaluationJob]:
        """Adds a frozen copy of each member to the pool. A main agent's plays all of it, itself included."""
        generation = self.meta.legs // PHASES
        settings = factory.settings_type.read(self.plan.main.game_settings)
        for index, member in enumerate(self.members):
            name = f"{member.name}, generation {generation}"
            member.copies.append(self.pool.join(name, self._policy_arrays(index)))
        newest = [member.copies[-1] for member in self.members]
        for index, number in enumerate(newest):
            for other in self.pool.active:
                is_due = other >= number or other not in newest
                if is_due and (index < self.settings.mains or other < self.pool.bots):
                    player_refs = self._frozen(number), self._frozen(other)
                    matchup = Matchup(factory, settings, *player_refs, self.plan.seed + generation)
                    yield EvaluationJob((number, other), matchup)

    def close_generation(self, results: Array) -> None:
        self.pool.results = np.concatenate([self.pool.results, results[np.lexsort(results.T)]])
        ratings = fit_ratings(self.pool.counts()).ratings
        self.meta.champion = max((main.copies[-1] for main in self.mains), key=ratings.item)
        self.pool.retire([main.copies[-1] for main in self.mains], self.plan.main.wrapper_settings["pool"])
        for index, member in enumerate(self.members):
            member.age += 1
            if index >= self.settings.mains and (
                member.age >= self.settings.exploiter_generations
                or self.rates_against_target(index)[-1, 0] >= EXPLOITED
            ):
                # From nothing it finds odd weaknesses, and from its target's own network subtle ones.
                member.lives, member.age = member.lives + 1, 0
                self.states[index] = self._policy_arrays(self.target(index)) if member.lives % 3 else {}

    def target(self, exploiter: int) -> int:
        return (exploiter - self.settings.mains) % self.settings.mains

    def rates_against_target(self, index: int) -> Array:
        """Returns the rates [generation, (wins, draws, losses)]. A main agent's target is itself."""
        pairs = zip(self.members[index].copies, self.members[self.target(index)].copies, strict=True)
        records = np.array([self.pool.record(own)[target] for own, target in pairs]).reshape(-1, 3)
        return records / records.sum(axis=1, keepdims=True)

    def _opponents(self, index: int, rng: np.random.Generator) -> list[PlayerRef | None]:
        """Draws a member's opponents, each for an equal share of copies. Untrained members are left out."""
        if index >= self.settings.mains:
            # A main agent that adapts at once can hide a weak point, so half of the rounds meet a copy.
            target = self.target(index)
            recent = self.members[target].copies[-self.members[index].age - 1 :]
            frozen = self._frozen(next((each for each in recent if each in self.pool.policy_arrays), 0))
            return [self._current(target) or frozen, frozen]
        exploiters = [
            each for each in range(self.settings.mains, len(self.members)) if self.target(each) == index
        ]
        live = [self._current(each) for each in exploiters if self.states[each]]
        met = [live[each] for each in rng.integers(len(live), size=EXPLOITER_SHARES)] if live else []
        priorities = self.pool.priorities(next(reversed(self.members[index].copies), None))
        bots = rng.integers(self.pool.bots, size=BOT_SHARES)
        drawn = rng.choice(self.pool.active, SHARES - SELF_SHARES - BOT_SHARES - len(met), p=priorities)
        return [*[None] * SELF_SHARES, *met, *map(self._frozen, [*bots.tolist(), *drawn.tolist()])]

    def _policy_arrays(self, index: int) -> Arrays:
        is_policy_array = find_algorithm(self.plan.main.agent).is_policy_array
        return {name: array for name, array in self.states[index].items() if is_policy_array(name)}

    def _current(self, index: int) -> PlayerRef | None:
        arrays = self._policy_arrays(index)
        return PlayerRef.in_memory(self.members[index].name, self.plan.main, arrays) if arrays else None

    def _frozen(self, number: int) -> PlayerRef:
        if number < self.pool.bots:
            return PlayerRef(self.plan.bots[number])
        return PlayerRef.in_memory(self.pool.names[number], self.plan.main, self.pool.policy_arrays[number])
