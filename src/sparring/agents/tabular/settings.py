"""The settings of the tabular learners and players."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from sparring.agents.schedules import parse_schedule, scheduled
from sparring.agents.tabular.policies import EpsilonGreedy, Greedy, Policy, Proportional, Softmax
from sparring.core.settings import Settings

PolicyName = Literal["greedy", "epsilon-greedy", "softmax", "proportional"]


class TabularSettings(Settings):
    alpha: Annotated[float | str, scheduled(zero_allowed=False, maximum=1)] = "inverse:1:0.002:8:visits"
    gamma: Annotated[float | str, scheduled(zero_allowed=True, maximum=1)] = 0.99
    policy: PolicyName = "epsilon-greedy"
    epsilon: Annotated[float | str, scheduled(zero_allowed=True, maximum=1)] = "inverse:1:0.02:300:visits"
    temperature: Annotated[float | str, scheduled(zero_allowed=False, maximum=math.inf)] = 1.0
    initial_value: float = Field(0.0, ge=-1e100, le=1e100)
    floor: float | None = Field(None, ge=-1e100, le=1e100)
    """Values are clipped below at this after each update."""
    table: Literal["auto", "dense", "sparse"] = "auto"
    patience: int = Field(20, ge=1, le=10**9)
    """Without a budget, a deterministic game has converged after this many wins with no value changed."""


class OptimismSettings(TabularSettings):
    """The settings of the two rules whose usual form can underestimate a value."""

    optimistic: bool = False
    """Whether to limit updates so that, in a deterministic game, no value falls below its true value."""


class TraceSettings(OptimismSettings):
    trace_decay: float = Field(0.8, ge=0, le=1, alias="lambda")


class SweepingSettings(TabularSettings):
    planning: int = Field(10, ge=0, le=10**5)
    """States replayed from the model after each real step."""
    tries: int = Field(10, ge=0, le=10**9)
    """The agent seeks out every action that it has tried fewer times than this."""


class PlaySettings(Settings):
    policy: PolicyName = "greedy"
    epsilon: float = Field(0.1, ge=0, le=1)
    temperature: float = Field(1.0, gt=0)

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> "PlaySettings":
        return super().read(with_implied_policy(values))


def with_implied_policy(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Adds the policy that a chosen epsilon or temperature implies, unless a policy was chosen too."""
    implied = {"epsilon": "epsilon-greedy", "temperature": "softmax"}
    policies = [policy for key, policy in implied.items() if key in chosen]
    return {"policy": policies[0], **chosen} if policies else dict(chosen)


def make_policy(settings: TabularSettings | PlaySettings, may_be_negative: bool) -> Policy:
    match settings.policy:
        case "greedy":
            return Greedy()
        case "epsilon-greedy":
            return EpsilonGreedy(parse_schedule(settings.epsilon))
        case "softmax":
            return Softmax(parse_schedule(settings.temperature))
        case "proportional":
            return Proportional(may_be_negative)
