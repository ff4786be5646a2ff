"""The settings that all deep algorithms share. `defaults.py` changes their defaults by kind of game."""

import re
from typing import Annotated, Literal

from pydantic import Field, field_validator

from sparring.agents.deep.precision import Precision
from sparring.agents.schedules import scheduled
from sparring.core.settings import Settings

Memory = Literal["none", "lstm", "mingru", "stack"]
Share = Annotated[float | str, scheduled(zero_allowed=True, maximum=1, may_be_timed=True)]
"""A number from 0 to 1, or a schedule of such numbers."""


class NetworkSettings(Settings):
    hidden: int = Field(64, ge=8, le=4096, multiple_of=8)
    layers: int = Field(2, ge=0, le=16)
    memory: Memory = "none"
    convolutions: str | None = None
    """FILTERS:KERNEL:STRIDE for each layer, separated by slashes. By default, networks/sprites.py is used."""
    glimpses: bool = False
    """Whether networks/glimpses.py takes the place of sprites.py, for games whose things differ in colour."""
    board_filters: int = Field(0, ge=0, le=1024)
    """If not 0, a board with sides of 5 or more is first convolved with so many filters of 4x4 cells."""
    network: str | None = None
    """A user's encoder, as MODULE:CLASS, in place of the built-in ones."""
    activation: Literal["relu", "elu", "tanh"] = "relu"
    critic: Literal["shared", "separate", "team"] = "shared"
    """Values come from the policy's layers, or from their own, which with `team` see teammates too."""
    standardise: bool = False
    """Whether vectors are rescaled by their running mean and spread. It is on unless the game scales them."""

    @field_validator("convolutions")
    @classmethod
    def _check_convolutions(cls, stack: str | None) -> str | None:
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
    """The discount factor."""
    max_gradient: float = Field(0.5, gt=0)
    """The gradient's norm is clipped at this."""
    fused: bool = True
    """Whether to use the algorithm's compiled gradient, if it has one, in place of autograd on its `loss`."""
    precision: Precision = "float32"
    """Of large matrix products in training. By default it is bfloat16 where that is faster."""

    @property
    def batch_size(self) -> int:
        """The steps in one gradient step."""
        return getattr(self, "minibatch", self.envs * self.horizon)
