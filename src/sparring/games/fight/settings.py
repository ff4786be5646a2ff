"""The fight's settings."""

import math
from typing import Literal

from pydantic import Field, field_validator

from sparring.api.spaces import ObservationSpace
from sparring.core.errors import unknown
from sparring.core.settings import Settings
from sparring.games.fight.observation import DEFAULT_DECISION_MS, STATE, TIMED
from sparring.games.fight.rewards import STYLES, THESIS_DECISION_MS

MAX_ROUND_SECONDS, MAX_DECISION_MS = 1800, 5000
VARIED_SHARE = 0.5

THESIS = {
    "rules": "mkjs",
    "keys": "tap",
    "decision_ms": THESIS_DECISION_MS,
    "round_seconds": 144 * THESIS_DECISION_MS / 1000,
    "start_variation": 0,
    "observation": "pixels",
    "width": 300,
    "height": 197,
    "look": "thesis",
}


class FightSettings(Settings):
    rules: Literal["fair", "mkjs"] = "fair"
    keys: Literal["hold", "tap"] = "hold"
    decision_ms: int = Field(DEFAULT_DECISION_MS, ge=10, le=MAX_DECISION_MS, multiple_of=10)
    round_seconds: float | None = Field(60, gt=0, le=MAX_ROUND_SECONDS)
    reaction_ms: int = Field(0, ge=0, le=2000, multiple_of=10)
    varied_timing: float | None = Field(None, ge=0, le=1)
    """The share of training rounds with random delays and decision periods."""
    cut_seconds: float | None = Field(None, ge=1, le=MAX_ROUND_SECONDS)
    """Training truncates rounds after this long, and starts half of them later on the clock."""
    start_variation: int = Field(150, ge=0, le=190)
    """Both fighters start up to this many pixels nearer the middle."""
    reward: str = "vanilla"
    observation: Literal["state", "timed", "pixels"] = "state"
    width: int = Field(96, ge=16, le=2048)
    height: int = Field(64, ge=16, le=2048)
    look: Literal["own", "thesis"] = "own"
    """Pictures show each seat itself in blue, or as in the thesis both the same, with fighter 1 in blue."""

    @field_validator("reward")
    @classmethod
    def _is_style_or_function(cls, name: str) -> str:
        if name not in STYLES and ":" not in name:
            raise ValueError(str(unknown("reward", name, [*STYLES, "MODULE:FUNCTION"])).rstrip("."))
        return name

    @property
    def max_decisions(self) -> int:
        return math.ceil(round((self.round_seconds or MAX_ROUND_SECONDS) * 1000, 6) / self.decision_ms)

    @property
    def observations(self) -> ObservationSpace:
        look = "" if self.look == "own" else self.look
        pixels = ObservationSpace((self.height, self.width, 3), "uint8", look=look)
        return {"state": STATE, "timed": TIMED, "pixels": pixels}[self.observation]

    @property
    def varied_share(self) -> float:
        """By default timing varies for an agent that observes it, unless the user has chosen a timing."""
        if self.varied_timing is not None:
            return self.varied_timing
        is_default = (self.decision_ms, self.reaction_ms) == (DEFAULT_DECISION_MS, 0)
        return VARIED_SHARE if is_default and self.observation == "timed" else 0

    def code(self) -> dict[str, str]:
        return {} if self.reward in STYLES else {"reward": self.reward}
