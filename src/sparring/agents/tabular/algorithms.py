"""The six tabular agents: their defaults, and the memory that each rule needs."""

from collections.abc import Mapping, Sequence
from typing import Any

from sparring.agents.tabular.compiled import TabularLearner
from sparring.agents.tabular.player import TablePlayer
from sparring.agents.tabular.rules.one_step import ExpectedSarsa, QLearning, Sarsa
from sparring.agents.tabular.rules.storage import DoubleMemory, Memory, ModelMemory, TraceMemory
from sparring.agents.tabular.settings import (
    OptimismSettings,
    PlaySettings,
    SweepingSettings,
    TabularSettings,
    TraceSettings,
    with_implied_policy,
)
from sparring.agents.tabular.tables import KNOWLEDGE, read_table
from sparring.api.algorithm import Agent, Budget
from sparring.api.game import Game, Spec
from sparring.core.arrays import Arrays
from sparring.core.errors import InputError
from sparring.core.jit.simd import LONGEST

THESIS = {
    "alpha": 0.9,
    "gamma": 0.1,
    "policy": "proportional",
    "initial_value": 1.0,
    "floor": 0.0,
    "optimistic": False,
}
THESIS_EPISODES = 1500


class TabularAgent(Agent):
    """`always` and `if_deterministic` are the defaults in which this agent differs from Q-learning."""

    settings_type: type[TabularSettings]
    play_settings_type = PlaySettings
    policy_arrays = KNOWLEDGE

    def __init__(
        self,
        memory: Memory,
        settings_type: type[TabularSettings] = TabularSettings,
        always: Mapping[str, Any] = {},
        if_deterministic: Mapping[str, Any] = {},
    ) -> None:
        self.memory = memory
        self.settings_type = settings_type
        self.always = always
        self.if_deterministic = if_deterministic

    def refuse_unsuited(self, spec: Spec, game: str) -> None:
        if not spec.observations.discrete:
            raise InputError(
                f"tabular agents need discrete observations, but {game} has {spec.observations}."
            )
        if spec.seats != 1 or spec.actions > LONGEST:
            raise InputError(
                f"tabular agents need one seat and at most {LONGEST} actions, "
                f"but {game} has {spec.seats} and {spec.actions}."
            )

    def complete_settings(self, spec: Spec, preset: str | None, chosen: Mapping[str, Any]) -> TabularSettings:
        defaults = dict(self.always)
        if spec.deterministic:
            defaults |= {**_deterministic_defaults(spec), **self.if_deterministic}
        elif spec.best_return is not None and not isinstance(self.memory, ModelMemory):
            # Random moves seldom reach a distant goal. The small alpha averages over the game's luck.
            defaults |= {**_optimistic_defaults(spec), "alpha": 0.3}
        return self.settings_type.read(defaults | (THESIS if preset else {}) | with_implied_policy(chosen))

    def ways_to_play(self, trained_with: Mapping[str, Any]) -> list[dict[str, Any]]:
        ways: list[dict[str, Any]] = [{"epsilon": 0.02}, {"epsilon": 0.1}]
        if trained_with["policy"] == "proportional":
            ways.append({"policy": "proportional"})
        if trained_with["policy"] == "softmax" and isinstance(trained_with["temperature"], float):
            ways.append({"temperature": trained_with["temperature"]})
        return ways

    def default_budget(self, game: Game, preset: str | None) -> Budget:
        spec = game.spec
        if preset:
            return Budget(episodes=THESIS_EPISODES)
        if spec.deterministic:
            return Budget(steps=_step_limit(spec.observations.states or 0), until_converged=True)
        if game.twin is not None:
            return Budget(steps=5_000_000)
        values = (spec.observations.states or 0) * spec.actions
        return Budget(steps=min(max(300_000, 100 * values), 1_000_000))

    def learner(
        self, spec: Spec, settings: TabularSettings, seeds: Sequence[int], budget: Budget, points: int
    ) -> TabularLearner:
        return TabularLearner(spec, self.memory, settings, seeds, budget, points)

    def player(
        self, spec: Spec, state: Arrays, trained_with: Mapping[str, Any], settings: PlaySettings
    ) -> TablePlayer:
        return TablePlayer(spec, read_table(state, spec), settings)


def _step_limit(states: int) -> int:
    """When to give up on settings that never converge. Optimism wears off in fewer steps.

    It takes up to 6 steps for each pair of states. In a single row of states, the best path takes up
    nearly all of an episode and leaves few steps for trying other actions, so there it takes up to 50.
    """
    return max(20_000_000, 6 * states**2, min(50 * states**2, 200_000_000))


def _deterministic_defaults(spec: Spec) -> dict[str, Any]:
    """Without noise nothing needs averaging, and optimism alone explores enough to find the best path.

    Every value starts above the best return and only falls, so a path that changes none is the best.
    Starting strictly above keeps an untested value from ever tying with a tested one.
    """
    # Discounted over a path through every state, a reward must stay within the range of a float.
    gamma = max(0.99, 1 - 600 / (spec.observations.states or 1))
    return {**_optimistic_defaults(spec), "alpha": 1.0, "gamma": gamma, "epsilon": 0.1}


def _optimistic_defaults(spec: Spec) -> dict[str, Any]:
    return {"policy": "greedy", "initial_value": (spec.best_return or 0) + 1, "optimistic": True}


AGENTS = {
    "q-learning": TabularAgent(Memory(QLearning())),
    "sarsa": TabularAgent(Memory(Sarsa())),
    "expected-sarsa": TabularAgent(Memory(ExpectedSarsa())),
    "double-q": TabularAgent(DoubleMemory(), OptimismSettings),
    "q-lambda": TabularAgent(TraceMemory(), TraceSettings),
    "prioritized-sweeping": TabularAgent(
        ModelMemory(),
        SweepingSettings,
        always={"alpha": 1.0},
        if_deterministic={"initial_value": 0.0, "tries": 1},
    ),
}


def default_agent(spec: Spec, adopts: bool) -> str:
    """In a deterministic game Q-learning explores by optimism alone.

    That takes time that grows with the square of the game's size, and fails once it `adopts` other values.
    """
    large = (spec.observations.states or 0) > 64 * 64
    return "prioritized-sweeping" if spec.deterministic and (large or adopts) else "q-learning"
