"""The deep agents and their defaults."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.agents.base import Agent, Budget, Learner
from sparring.agents.deep.settings import NetworkSettings, PlaySettings, PpoSettings
from sparring.core.arrays import Arrays
from sparring.core.errors import InputError
from sparring.core.vectors import LONGEST
from sparring.game import Game, Spec
from sparring.player import Player

MOST_ROLLOUT_BYTES = 4 * 2**30
STEPS = 300_000
CONTEST_STEPS = 18_000_000
CONTEST = {
    "hidden": 128,
    "layers": 2,
    "envs": 1024,
    "horizon": 32,
    "minibatch": 2048,
    "epochs": 1,
    "learning_rate": f"linear:0.003:0.0001:{CONTEST_STEPS}:steps",
    "entropy": f"linear:0.02:0.012:{CONTEST_STEPS}:steps",
    "gamma": 0.98,
    "lambda": 0.85,
}
"""For two-seat games, whose twins make steps cheap and whose opponents make them noisy."""
PICTURES = {
    "hidden": 128,
    "layers": 1,
    "envs": 64,
    "horizon": 32,
    "minibatch": 256,
    "epochs": 1,
    "learning_rate": 0.0005,
}
PICTURE_STEPS = 2_000_000


class Ppo(Agent):
    settings_type = PpoSettings
    play_settings_type = PlaySettings
    knowledge = ("network.",)

    def refuse_unsuited(self, spec: Spec, game: str) -> None:
        if spec.observations.discrete and not 0 < (spec.observations.states or 0) <= 2**20:
            raise InputError(f"ppo needs arrays, or at most 2^20 states, but {game} has {spec.observations}.")
        if spec.actions > LONGEST:
            raise InputError(f"ppo takes at most {LONGEST} actions, but {game} has {spec.actions}.")
        if spec.observations.is_picture:
            spec.observations.channel_axis()

    def complete_settings(self, spec: Spec, preset: str | None, chosen: Mapping[str, Any]) -> PpoSettings:
        defaults = (CONTEST if spec.seats == 2 else {}) | (PICTURES if spec.observations.is_picture else {})
        settings = PpoSettings.read({**defaults, **chosen})
        size = (
            settings.envs
            * settings.horizon
            * (math.prod(spec.observations.shape) * np.dtype(spec.observations.dtype).itemsize + 32)
        )
        if size > MOST_ROLLOUT_BYTES:
            raise InputError(
                f"a rollout would take {size / 2**30:.1f} GB, and the limit is 4. Lower envs or horizon."
            )
        return settings

    def default_budget(self, game: Game, preset: str | None) -> Budget:
        spec = game.spec
        return Budget(
            PICTURE_STEPS if spec.observations.is_picture else CONTEST_STEPS if spec.seats == 2 else STEPS
        )

    def learner(
        self, spec: Spec, settings: PpoSettings, seeds: Sequence[int], budget: Budget, points: int
    ) -> Learner:
        from sparring.agents.deep.ppo import PpoLearner

        [seed] = seeds
        return PpoLearner(spec, settings, seed, budget, points)

    def player(
        self, spec: Spec, state: Arrays, trained_with: Mapping[str, Any], settings: PlaySettings
    ) -> Player:
        from sparring.agents.deep.player import NetworkPlayer

        player = NetworkPlayer(
            spec,
            NetworkSettings.read(trained_with),
            settings.policy or ("sample" if spec.seats == 2 else "greedy"),
        )
        player.network.restore(state)
        return player


AGENTS = {"ppo": Ppo()}
