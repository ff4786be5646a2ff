"""The deep agents by name. PyTorch is imported only once a learner or a player is made."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

from sparring.agents.deep import defaults
from sparring.agents.deep.buffers.replay import count_slots, step_bytes
from sparring.agents.deep.settings import (
    PLAY_EPSILON,
    A2cSettings,
    A3cSettings,
    DeepSettings,
    DrqnSettings,
    NetworkSettings,
    PlaySettings,
    PpoSettings,
    QPlaySettings,
)
from sparring.api.algorithm import Agent, Budget, Learner
from sparring.api.game import Game, Spec
from sparring.api.metrics import Metrics
from sparring.api.player import Player
from sparring.core.arrays import Arrays
from sparring.core.errors import InputError
from sparring.core.jit.simd import LONGEST

GB = 2**30
MOST_BATCH_GB = 4
FEWEST_ENVS = 10
"""Enough for each default opponent to have a copy."""


class DeepAgent(Agent):
    settings_type: type[DeepSettings]
    play_settings_type = PlaySettings
    policy_arrays = ("network.",)

    def __init__(self, name: str, settings_type: type[DeepSettings], kinds: defaults.Kinds) -> None:
        self._name, self.settings_type, self._kinds = name, settings_type, kinds

    def refuse_unsuited(self, spec: Spec, game: str) -> None:
        if spec.observations.discrete and not 0 < (spec.observations.states or 0) <= 2**20:
            raise InputError(
                f"{self._name} needs arrays, or at most 2^20 states, but {game} has {spec.observations}."
            )
        if spec.actions > LONGEST:
            raise InputError(f"{self._name} takes at most {LONGEST} actions, but {game} has {spec.actions}.")
        if spec.observations.is_picture:
            spec.observations.channel_axis()

    def complete_settings(self, spec: Spec, preset: str | None, chosen: Mapping[str, Any]) -> DeepSettings:
        usual = self._defaults(spec, preset).settings | {"standardise": not spec.scaled}
        if not spec.observations.is_picture:
            usual = usual | {"convolutions": None} | ({"layers": 1} if usual.get("layers") == 0 else {})
        settings = self.settings_type.read({**usual, **chosen})
        if settings.convolutions and not spec.observations.is_picture:
            raise InputError(f"convolutions need pictures, not {spec.observations}.")
        _require_small(settings.envs * settings.horizon, spec, "a rollout", "envs or horizon")
        return settings

    def settings_to_go_on(self, trained_with: Mapping[str, Any]) -> dict[str, Any]:
        return NetworkSettings.read(trained_with).plain()  # weights fit only a network of the same shape

    def ways_to_play(self, trained_with: Mapping[str, Any]) -> list[dict[str, Any]]:
        return [{"policy": "sample"}]

    def default_budget(self, game: Game, preset: str | None) -> Budget:
        return self._defaults(game.spec, preset).budget

    def learner(
        self, spec: Spec, settings: Any, seeds: Sequence[int], budget: Budget, points: int
    ) -> Learner:
        [seed], module = seeds, importlib.import_module(f"sparring.agents.deep.{self._name}")
        return getattr(module, f"{self._name.capitalize()}Learner")(spec, settings, seed, budget, points)

    def player(self, spec: Spec, state: Arrays, trained_with: Mapping[str, Any], settings: Any) -> Player:
        from sparring.agents.deep.networks.network import Network
        from sparring.agents.deep.player import NetworkPlayer

        network = Network(spec, NetworkSettings.read(trained_with))
        network.restore(state)
        return NetworkPlayer(network, self._play_epsilon(spec, settings))

    def _play_epsilon(self, spec: Spec, settings: Any) -> float | None:
        return None if (settings.policy or ("sample" if _wavers(spec) else "greedy")) == "sample" else 0.0

    def _defaults(self, spec: Spec, preset: str | None) -> defaults.Defaults:
        kinds = self._kinds
        if preset and kinds.thesis:
            return kinds.thesis
        if spec.observations.is_picture:
            return kinds.pictures
        return kinds.contest if spec.seats == 2 else kinds.alone


class QAgent(DeepAgent):
    play_settings_type = QPlaySettings  # type: ignore[assignment]

    def complete_settings(self, spec: Spec, preset: str | None, chosen: Mapping[str, Any]) -> DeepSettings:
        import psutil

        settings = super().complete_settings(spec, preset, chosen)
        assert isinstance(settings, DrqnSettings)
        if settings.memory == "none":
            settings = settings.model_copy(update={"burn_in": 0})
        window = settings.burn_in + settings.trace + settings.lookahead
        _require_small(settings.minibatch * window // settings.trace, spec, "a minibatch", "minibatch")

        limit = settings.replay_gb * GB
        if not (preset or "replay" in chosen):
            fitting = (
                min(limit, psutil.virtual_memory().total / 4) / 2 / step_bytes(spec.observations, settings)
            )
            settings = settings.model_copy(update={"replay": max(1, min(settings.replay, int(fitting)))})
        if (size := self.replay_bytes(spec, settings)) > limit:
            raise InputError(
                f"replay={settings.replay} would take {size / GB:,.2f} GB, but replay_gb is "
                f"{settings.replay_gb:g}. Lower replay, or raise replay_gb."
            )
        return settings

    def fit_to_budget(self, settings: Any, budget: Budget, chosen: Mapping[str, Any]) -> DeepSettings:
        """Learning begins after the warm-up, and once each copy has played a whole window of steps."""
        window, changes = settings.burn_in + settings.trace + settings.lookahead, {}
        if budget.steps and budget.steps <= settings.warm_up:
            changes["warm_up"] = budget.steps // 4
        if budget.steps and budget.steps <= settings.envs * window:
            changes["envs"] = min(settings.envs, max(FEWEST_ENVS, budget.steps // (4 * window)))
        return settings.model_copy(update={key: value for key, value in changes.items() if key not in chosen})

    def ways_to_play(self, trained_with: Mapping[str, Any]) -> list[dict[str, Any]]:
        return [{"epsilon": 0.02}, {"epsilon": 0.1}]

    def notes(self, metrics: Metrics, trained_with: Mapping[str, Any]) -> list[str]:
        if "q_loss" in metrics.latest(len(metrics.steps)):
            return []
        return [
            f"It has learned nothing: the budget ran out before its first update, which waits for "
            f"warm_up={trained_with['warm_up']} steps and a whole trace in each of "
            f"envs={trained_with['envs']}. Train for longer, or lower those."
        ]

    def replay_bytes(self, spec: Spec, settings: Any) -> float:
        return count_slots(settings) * settings.envs * step_bytes(spec.observations, settings)

    def settings_to_go_on(self, trained_with: Mapping[str, Any]) -> dict[str, Any]:
        """It has no need to begin at random."""
        return super().settings_to_go_on(trained_with) | {"epsilon": 0.05}

    def _play_epsilon(self, spec: Spec, settings: Any) -> float:
        return PLAY_EPSILON * _wavers(spec) if settings.epsilon is None else settings.epsilon


def _wavers(spec: Spec) -> bool:
    """Whether play should have some chance in it by default."""
    return spec.seats == 2 or spec.sticks


def _require_small(steps: int, spec: Spec, what: str, advice: str) -> None:
    size = steps * (spec.observations.size + 32) / GB
    if size > MOST_BATCH_GB:
        raise InputError(
            f"{what} would take {size:.1f} GB, and the limit is {MOST_BATCH_GB}. Lower {advice}."
        )


AGENTS = {
    "drqn": QAgent("drqn", DrqnSettings, defaults.DRQN),
    "a3c": DeepAgent("a3c", A3cSettings, defaults.A2C),
    "a2c": DeepAgent("a2c", A2cSettings, defaults.A2C),
    "ppo": DeepAgent("ppo", PpoSettings, defaults.PPO),
}
