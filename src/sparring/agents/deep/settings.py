"""The settings of the deep learners and players. The defaults here suit small one-seat games."""

import math
import re
from typing import Annotated, Literal

from pydantic import Field, field_validator

from sparring.agents.schedules import scheduled
from sparring.core.processes import count_cores
from sparring.core.settings import Settings

PLAY_EPSILON = 0.01

Memory = Literal["none", "lstm", "mingru"]
Share = Annotated[float | str, scheduled(zero_allowed=True, most=1)]


class NetworkSettings(Settings):
    hidden: int = Field(64, ge=8, le=4096, multiple_of=8)
    layers: int = Field(2, ge=0, le=16)
    memory: Memory = "none"
    convolutions: str | None = None
    """FILTERS:KERNEL:STRIDE for each, parted by slashes. By default, the layer of sprites.py."""
    activation: Literal["relu", "elu"] = "relu"
    standardise: bool = False
    """Whether vectors are rescaled by their running mean and spread. It is on unless the game scales them."""

    @field_validator("convolutions")
    @classmethod
    def _is_stack(cls, stack: str | None) -> str | None:
        layer = r"[1-9]\d{0,3}:[1-9]\d?:[1-9]\d?"
        if stack is not None and not re.fullmatch(f"{layer}(/{layer}){{0,15}}", stack):
            raise ValueError("it should be FILTERS:KERNEL:STRIDE for each layer, such as 16:8:4/32:4:2")
        return stack


class DeepSettings(NetworkSettings):
    envs: int = Field(32, ge=1, le=65536)
    """Copies of the game, played side by side."""
    horizon: int = Field(64, ge=1, le=65536)
    """Steps in each copy between updates."""
    learning_rate: Share = "linear:0.0015:0.0001:300000:steps"
    gamma: float = Field(0.99, ge=0, le=1)
    max_gradient: float = Field(0.5, gt=0)
    shaping: float = Field(1.0, ge=0)
    """The weight of the game's `progress`, which is added to the reward for learning alone."""
    seat: int | None = Field(None, ge=1, le=2)
    """By default it alternates from copy to copy."""
    pool: int = Field(24, ge=1, le=1000)
    """How many past selves are kept as opponents."""
    pool_steps: int = Field(500_000, ge=1)
    """Steps between adding one."""


class A2cSettings(DeepSettings):
    trace_decay: float = Field(0.95, ge=0, le=1, alias="lambda")
    normalise: bool = True
    """Whether each rollout's advantages are shifted and scaled to a mean of 0 and a spread of 1."""
    entropy: Annotated[float | str, scheduled(zero_allowed=True, most=math.inf)] = 0.01
    value_weight: float = Field(0.5, ge=0)


class A3cSettings(A2cSettings):
    workers: int = Field(default_factory=lambda: min(count_cores(), 4), ge=1, le=64)
    """Each has `envs` copies of its own."""


class PpoSettings(A2cSettings):
    minibatch: int = Field(256, ge=1)
    """Steps in each gradient step. It takes whole copies, so it is rounded to a multiple of `horizon`."""
    epochs: int = Field(4, ge=1, le=100)
    clip: float = Field(0.2, gt=0)


class DrqnSettings(DeepSettings):
    memory: Memory = "mingru"
    double: bool = True
    dueling: bool = True
    lookahead: int = Field(3, ge=1, le=100)
    """The n of n-step returns."""
    trace: int = Field(8, ge=1, le=1000)
    """Steps in a row that are learned from together."""
    burn_in: int = Field(2, ge=0, le=1000)
    """Steps before a trace that only bring the memory up to date."""
    minibatch: int = Field(256, ge=1, le=2**20)
    """Steps in each gradient step, rounded to whole traces."""
    updates: int = Field(1, ge=1, le=10_000)
    """Gradient steps after each `horizon`."""
    replay: int = Field(100_000, ge=1)
    """Steps that are kept."""
    replay_gb: float = Field(4, gt=0)
    priority: float = Field(0, ge=0, le=1)
    """Traces are drawn in proportion to this power of their last error."""
    importance: Share = 0.6
    """How much of the bias that priorities bring is undone."""
    target_share: float = Field(0.02, gt=0, le=1)
    """How far the target network moves toward the learning one..."""
    target_period: int = Field(1, ge=1)
    """...after every so many gradient steps."""
    warm_up: int = Field(1000, ge=0)
    """Steps before learning begins."""
    epsilon: Share = "linear:1:0.02:20000:steps"
    """Its clock of steps starts after the warm-up."""
    draws: int = Field(0, ge=0)
    """After so many drawn rounds in a row, if not 0, epsilon rises..."""
    raised_epsilon: float = Field(0.3, ge=0, le=1)
    """...to this..."""
    raised_steps: int = Field(6400, ge=1)
    """...and falls back over so many steps."""


class PlaySettings(Settings):
    policy: Literal["greedy", "sample"] | None = None
    """By default greedy alone, and sampling against an opponent, who could exploit a fixed answer."""


class QPlaySettings(Settings):
    epsilon: float | None = Field(None, ge=0, le=1)
    """By default 0 alone, and PLAY_EPSILON against an opponent."""
