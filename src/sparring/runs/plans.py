"""What a run or a sweep sets out to do. A folder's `run.json` holds one plan."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, TypeAdapter

from sparring.agents.base import Budget
from sparring.game import Spec

FORMAT = 1
SELF, RIVAL = LEARNERS = "self", "rival"
"""Opponents that are not fixed: the learner's own selves, and the other learner of a pair."""


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class StoredGame(_Stored):
    name: str
    content: str | None = None
    """The game's file, such as the maze, so that the folder opens anywhere."""


class Setup(_Stored):
    """A game and an agent with every setting spelled out, so that new defaults never change an old run."""

    game_settings: dict[str, Any]
    agent: str
    agent_settings: dict[str, Any]
    spec: Spec


class RunPlan(_Stored):
    format: int = FORMAT
    kind: Literal["run"] = "run"
    seed: NonNegativeInt
    budget: Budget
    started_from: str | None = None
    opponents: list[str] = []
    earlier_opponents: list[str] = []
    """Those of the runs that it started from."""
    is_rival: bool = False
    """Whether it is the second learner of a pair, whose folder lies in the first one's."""
    setup: Setup
    game: StoredGame

    @property
    def has_rival(self) -> bool:
        return RIVAL in self.opponents and not self.is_rival

    @property
    def all_opponents(self) -> list[str]:
        return list(dict.fromkeys(self.earlier_opponents + self.opponents))


class Cell(_Stored):
    """One point of a sweep's grid."""

    game: NonNegativeInt
    varied: dict[str, Any]
    setup: Setup


class SweepPlan(_Stored):
    format: int = FORMAT
    kind: Literal["sweep", "maze-study"] = "sweep"
    seed: NonNegativeInt
    repeats: PositiveInt
    episodes: PositiveInt
    cells: list[Cell] = Field(min_length=1)
    games: list[StoredGame]


Plan = RunPlan | SweepPlan


def parse_plan(fields: dict[str, Any]) -> Plan:
    adapter: TypeAdapter[Plan] = TypeAdapter(Annotated[Plan, Field(discriminator="kind")])
    return adapter.validate_python(fields)
