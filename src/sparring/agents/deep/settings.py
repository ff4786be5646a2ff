"""The settings of the deep learners and players."""

import math
from typing import Annotated, Literal

from pydantic import Field

from sparring.agents.schedules import scheduled
from sparring.core.settings import Settings


class NetworkSettings(Settings):
    hidden: int = Field(64, ge=8, le=4096, multiple_of=8)
    layers: int = Field(2, ge=1, le=16)
    memory: Literal["none", "lstm", "mingru"] = "none"


class PpoSettings(NetworkSettings):
    envs: int = Field(32, ge=1, le=65536)
    """Copies of the game, played side by side."""
    horizon: int = Field(64, ge=1, le=65536)
    """Steps in each copy between updates."""
    minibatch: int = Field(256, ge=1)
    """Steps in each gradient step. It takes whole copies, so it is rounded to a multiple of `horizon`."""
    epochs: int = Field(4, ge=1, le=100)
    learning_rate: Annotated[float | str, scheduled(zero_allowed=True, most=1)] = (
        "linear:0.0015:0.0001:300000:steps"
    )
    gamma: float = Field(0.99, ge=0, le=1)
    trace_decay: float = Field(0.95, ge=0, le=1, alias="lambda")
    clip: float = Field(0.2, gt=0)
    entropy: Annotated[float | str, scheduled(zero_allowed=True, most=math.inf)] = 0.01
    value_weight: float = Field(0.5, ge=0)
    max_gradient: float = Field(0.5, gt=0)
    shaping: float = Field(1.0, ge=0)
    """The weight of the game's `progress`, which is added to the reward for learning alone."""
    pool: int = Field(24, ge=1, le=1000)
    """How many past selves are kept as opponents."""
    pool_steps: int = Field(500_000, ge=1)
    """Steps between adding one."""


class PlaySettings(Settings):
    policy: Literal["greedy", "sample"] | None = None
    """By default greedy alone, and sampling against an opponent, who could exploit a fixed answer."""
