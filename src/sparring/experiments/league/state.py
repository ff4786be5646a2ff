"""A league as it stands: who learns, whom each plays next, and what changes after a generation.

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
from sparring.experiments.league.jobs import Exam, Leg
from sparring.experiments.league.pool import LeaguePool
from sparring.play.matchup import Matchup
from sparring.play.players import PlayerRef
from sparring.ranking.ratings import fit_ratings
from sparring.runs.checkpoint import load_checkpoint, reporting_damage, save_checkpoint
from sparring.runs.folder import Folder
from sparring.runs.plans import LeaguePlan

LEGS = 4
"""In a generation. Opponents are drawn anew for each, and the league is saved."""
SELF_SHARES, EXPLOITER_SHARES, POOL_SHARES = 4, 2, 10
SHARES = SELF_SHARES + EXPLOITER_SHARES + POOL_SHARES
MOST_DRAWS = 0.05
"""A main agent that draws more of its rounds against itself, or against any bot, stalls."""
EXPLOITED = 0.7
"""An exploiter that wins this share of its rounds has made its point, and starts again."""


class LeagueSettings(Settings):
    mains: int = Field(1, ge=1, le=32)
    exploiters: int = Field(1, ge=0, le=32)
    exploiter_generations: int = Field(3, ge=1)
    """The longest that an exploiter lives."""
    blow_bonus: float = Field(0.25, ge=0)
    """What a main agent that is not behind earns for any step in which it gains..."""
    draw_cost: float = Field(1.0, ge=0)
    """...and pays for a draw."""


@dataclass
class Member:
    name: str
    lives: int = 0
    """How many times it has started again."""
    age: int = 0
    """The generations of this life."""
    episodes: int = 0
    copies: list[int] = field(default_factory=list)
    """Its frozen copies in the pool, one for each generation."""


@dataclass
class _Books:
    members: list[Member]
    names: list[str]
    champion: int = 0
    """Its number in the pool, once there is one."""
    legs: int = 0
    seconds: float = 0


class LeagueState:
    def __init__(self, folder: Folder, plan: LeaguePlan) -> None:
        """As of the last save, or before the first step."""
        self.folder, self.plan, self.rules = folder, plan, LeagueSettings.read(plan.settings)
        learning = plan.main.settings
        stretch = learning["envs"] * learning["horizon"]
        self.leg_steps = stretch * max(1, round(learning["pool_steps"] / LEGS / stretch))
        self.last_leg = LEGS * -(-plan.steps // (LEGS * self.leg_steps))
        roles = {"main": self.rules.mains, "exploiter": self.rules.exploiters}
        members = [Member(f"{role} {index + 1}") for role, count in roles.items() for index in range(count)]
        arrays: Arrays = {}
        self.books = _Books(members, list(plan.bots))
        self.pool = LeaguePool(self.books.names, len(plan.bots))
        if folder.checkpoint.exists():
            arrays, facts = load_checkpoint(folder.checkpoint)
            with reporting_damage(folder.checkpoint):
                try:
                    self.books = pydantic.TypeAdapter(_Books).validate_python(facts)
                except pydantic.ValidationError:
                    raise DamagedStateError("it is not a league's") from None
                self.pool = LeaguePool.restored(self.books.names, len(plan.bots), section(arrays, "pool"))
        self.members = self.books.members
        self.states = [section(arrays, f"members.{index}") for index in range(len(self.members))]

    @property
    def mains(self) -> list[Member]:
        return self.members[: self.rules.mains]

    @property
    def steps(self) -> int:
        """Of each member."""
        return self.books.legs * self.leg_steps

    @property
    def generation_steps(self) -> int:
        return LEGS * self.leg_steps

    def save(self) -> None:
        members = {str(index): state for index, state in enumerate(self.states)}
        arrays = flatten(pool=self.pool.state(), members=members)
        save_checkpoint(self.folder.checkpoint, arrays, dataclasses.asdict(self.books))

    def legs(self, factory: GameFactory) -> Iterator[Leg]:
        for index, member in enumerate(self.members):
            seed = int(np.random.default_rng([self.plan.seed, index, member.lives]).integers(2**62))
            opponents = self._opponents(index, np.random.default_rng([seed, self.books.legs]))
            is_main = index < self.rules.mains
            setup = self.plan.main if is_main else self.plan.exploiter
            bonus, cost = (self.rules.blow_bonus, self.rules.draw_cost) if is_main else (0.0, 0.0)
            yield Leg(index, factory, setup, bonus, cost, seed, self.leg_steps, self.states[index], opponents)

    def exams(self, factory: GameFactory) -> Iterator[Exam]:
        """Freezes a copy of each member. A main agent's meets the whole pool, itself included."""
        generation, settings = (
            self.books.legs // LEGS,
            factory.settings_type.read(self.plan.main.game_settings),
        )
        for index, member in enumerate(self.members):
            member.copies.append(
                self.pool.join(f"{member.name}, generation {generation}", self._known(index))
            )
        newest = [member.copies[-1] for member in self.members]
        for index, number in enumerate(newest):
            for other in self.pool.active:
                is_due = other >= number or other not in newest
                if is_due and (index < self.rules.mains or other < self.pool.bots):
                    player_refs = self._frozen(number), self._frozen(other)
                    yield Exam(
                        (number, other), Matchup(factory, settings, *player_refs, self.plan.seed + generation)
                    )

    def close_generation(self, results: Array) -> None:
        self.pool.results = np.concatenate([self.pool.results, results[np.lexsort(results.T)]])
        self.books.champion = self._choose_champion()
        self.pool.retire([main.copies[-1] for main in self.mains], self.plan.main.wrapper_settings["pool"])
        for index, member in enumerate(self.members):
            member.age += 1
            if index >= self.rules.mains and (
                member.age >= self.rules.exploiter_generations or self.exploits(index)[-1, 0] >= EXPLOITED
            ):
                # From nothing it finds odd weaknesses, and from its target's own network subtle ones.
                member.lives, member.age = member.lives + 1, 0
                self.states[index] = self._known(self.target(index)) if member.lives % 3 == 2 else {}

    def _choose_champion(self) -> int:
        """The latest main agent that does not stall, and of several the best rated.

        A later one has met more exploiters, which a rating among near equals says little about.
        """
        newest = [main.copies[-1] for main in self.mains]
        lively = [number for number in newest if not self._stalls(number)]
        if not lively and self.books.champion and not self._stalls(self.books.champion):
            return self.books.champion
        return max(lively or newest, key=fit_ratings(self.pool.counts()).ratings.item)

    def _stalls(self, number: int) -> bool:
        record = self.pool.record(number)[[number, *range(self.pool.bots)]]
        return bool((record[:, 1] > MOST_DRAWS * record.sum(axis=1)).any())

    def target(self, exploiter: int) -> int:
        return (exploiter - self.rules.mains) % self.rules.mains

    def exploits(self, index: int) -> Array:
        """[generation, (wins, draws, losses)] as shares, against its target. A main agent's is itself."""
        pairs = zip(self.members[index].copies, self.members[self.target(index)].copies, strict=True)
        records = np.array([self.pool.record(mine)[theirs] for mine, theirs in pairs]).reshape(-1, 3)
        return records / records.sum(axis=1, keepdims=True)

    def _opponents(self, index: int, rng: np.random.Generator) -> list[PlayerRef | None]:
        """Each gets an equal share of the copies. A member that has no network yet is no opponent."""
        if index >= self.rules.mains:
            # A main agent that adapts at once can hide a weak point, so half of the rounds meet a copy.
            target = self.target(index)
            kept = self.members[target].copies[-self.members[index].age - 1 :]
            still = next(
                (self._frozen(each) for each in kept if each in self.pool.policy_arrays), self._frozen(0)
            )
            return [self._present(target) or still, still]
        hunters = [each for each in range(self.rules.mains, len(self.members)) if self.target(each) == index]
        hunting = [self._present(each) for each in hunters if self.states[each]]
        met = [hunting[each] for each in rng.integers(len(hunting), size=EXPLOITER_SHARES)] if hunting else []
        priorities = self.pool.priorities(next(reversed(self.members[index].copies), None))
        drawn = rng.choice(self.pool.active, SHARES - SELF_SHARES - len(met), p=priorities)
        return [*[None] * SELF_SHARES, *met, *map(self._frozen, drawn.tolist())]

    def _known(self, index: int) -> Arrays:
        return {
            name: array
            for name, array in self.states[index].items()
            if find_algorithm(self.plan.main.agent).is_policy_array(name)
        }

    def _present(self, index: int) -> PlayerRef | None:
        known = self._known(index)
        return PlayerRef.in_memory(self.members[index].name, self.plan.main, known) if known else None

    def _frozen(self, number: int) -> PlayerRef:
        if number < self.pool.bots:
            return PlayerRef(self.plan.bots[number])
        return PlayerRef.in_memory(self.pool.names[number], self.plan.main, self.pool.policy_arrays[number])
