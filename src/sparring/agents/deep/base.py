"""What deep algorithms share: the network, the optimiser, the learning curves and the checkpoint."""

import contextlib
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch

from sparring.agents.deep.buffers.episode_stats import EPISODES, STEPS, TOTALS, RolloutStats, clock
from sparring.agents.deep.defaults import Defaults
from sparring.agents.deep.networks.network import NAN_WEIGHTS, Network
from sparring.agents.deep.opponent_pool import OpponentPool
from sparring.agents.deep.optimiser import Adam
from sparring.agents.deep.player import NetworkPlayer
from sparring.agents.deep.precision import fastest_precision
from sparring.agents.deep.settings import DeepSettings, NetworkSettings
from sparring.agents.deep.threads import one_thread
from sparring.agents.schedules import value_at
from sparring.api.algorithm import Algorithm, Budget
from sparring.api.game import Game, Spec
from sparring.api.history import history_state, log_episodes, make_history, restore_history
from sparring.api.metrics import Metrics
from sparring.api.player import Player
from sparring.core.arrays import (
    Arrays,
    attribute_state,
    fill,
    flatten,
    require_below,
    restore_attributes,
    section,
)
from sparring.core.errors import InputError

GB, MAX_BATCH_GB, MAX_OUTPUTS = 2**30, 4, 2**16
MIN_PRODUCTS_FOR_THREADS = 2**24
"""With fewer multiplications in a minibatch's forward pass, a second thread costs more than it saves."""
_Settings = TypeVar("_Settings", bound=DeepSettings)


class DeepAlgorithm(Algorithm, Generic[_Settings]):
    """Trains in iterations of `envs` x `horizon` steps, so it may pass its budget by less than one."""

    settings: _Settings
    metrics: Metrics
    policy_prefixes = ("network.",)
    defaults: ClassVar[Mapping[str, Defaults]]
    """By kind of game: `one seat`, `two seats` and `pictures`. A preset's name may be a key too."""

    def __init__(self, spec: Spec, settings: _Settings, seed: int, budget: Budget, curve_points: int) -> None:
        super().__init__(spec, settings, seed, budget, curve_points)
        self.copies = settings.envs
        self.network = Network(spec, settings, seed)
        self.optimiser = Adam(self.network, settings.max_gradient)
        self.totals, self.metrics = np.zeros(len(TOTALS)), Metrics()
        self._history = make_history(1, curve_points, spec.max_steps)
        self._pool = OpponentPool(self.network, settings.envs, settings.horizon)
        self._is_untrained = True
        self.build()
        self._built_in = {*vars(self), "_built_in", "seconds"}
        self.prepare()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not issubclass(vars(cls).get("settings_type", DeepSettings), DeepSettings):
            raise InputError(
                f"the settings of {cls.__name__} should extend those of its base class, "
                "as in `class MySettings(sparring.PPO.settings_type)`."
            )

    @abstractmethod
    def build(self) -> None:
        """Makes the algorithm's buffer and any further networks."""

    def prepare(self) -> None:
        """Sets a subclass's own attributes. Those that are numbers or NumPy arrays are saved with the run."""

    @abstractmethod
    def iterate(self, game: Game, rng: np.random.Generator) -> RolloutStats:
        """Plays `horizon` steps in every copy, and updates the network."""

    def own_state(self) -> Arrays:
        """Returns views of what must be saved of the parts that `build` made. Restoring writes into them."""
        return {}

    @classmethod
    @abstractmethod
    def play_epsilon(cls, is_random: bool, settings: Any) -> float | None:
        """Returns its player's epsilon, or None to sample. `is_random` asks for a stochastic default."""

    @classmethod
    def check_game(cls, spec: Spec, game: str) -> None:
        super().check_game(spec, game)
        if spec.observations.discrete and not 0 < (spec.observations.states or 0) <= 2**20:
            raise InputError(
                f"a network needs arrays, or at most 2^20 states, but {game} has {spec.observations}."
            )
        if spec.actions.width > MAX_OUTPUTS:
            raise InputError(f"a network has at most {MAX_OUTPUTS:,} outputs, but {game} has {spec.actions}.")
        if spec.observations.is_picture:
            spec.observations.channel_axis()

    @classmethod
    def default_settings(cls, spec: Spec, preset: str | None) -> dict[str, Any]:
        settings = cls._defaults_for(spec, preset).settings | {"standardise": not spec.scaled}
        if not spec.observations.has_picture:
            settings["convolutions"] = None
            if settings.get("layers") == 0:
                settings["layers"] = 1
        return settings

    @classmethod
    def complete_settings(
        cls, spec: Spec, preset: str | None, chosen: Mapping[str, Any], budget: Budget | None = None
    ) -> Any:
        settings = super().complete_settings(spec, preset, chosen)
        if settings.convolutions and not spec.observations.has_picture:
            raise InputError(f"convolutions need pictures, not {spec.observations}.")
        require_fits_in_memory(settings.envs * settings.horizon, spec, "a rollout", "envs or horizon")
        if "precision" in chosen or settings.network:  # a user's layers may need float32
            return settings
        precision = fastest_precision(
            settings.hidden, settings.batch_size, bool(settings.convolutions or settings.board_filters)
        )
        return settings.model_copy(update={"precision": precision})

    @classmethod
    def default_budget(cls, game: Game, preset: str | None) -> Budget:
        return cls._defaults_for(game.spec, preset).budget

    @classmethod
    def _defaults_for(cls, spec: Spec, preset: str | None) -> Defaults:
        kind = "two seats" if spec.seats > 1 else "one seat"
        if spec.observations.has_picture:
            kind = "pictures"
        return cls.defaults.get(preset or kind) or cls.defaults[kind]

    @classmethod
    def inherited_settings(cls, trained_with: Mapping[str, Any]) -> dict[str, Any]:
        return NetworkSettings.read(trained_with).plain()  # weights fit only a network of the same shape

    @classmethod
    def make_player(
        cls, spec: Spec, arrays: Arrays, trained_with: Mapping[str, Any], settings: Any
    ) -> Player:
        network = Network(spec, NetworkSettings.read(trained_with))
        network.restore(arrays)
        # An opponent could exploit a deterministic policy.
        return NetworkPlayer(
            network,
            cls.play_epsilon((spec.has_opponents and not spec.perfect_information) or spec.sticks, settings),
        )

    def live_player(self) -> Player:
        return self._opponent(self.network)

    def past_player(self, pool: int, pool_steps: int) -> Player:
        return self._opponent(self._pool.add_opponent(pool, pool_steps))

    def _opponent(self, network: Network) -> Player:
        return NetworkPlayer(network, self.play_epsilon(True, self.play_settings_type()))

    @property
    def steps(self) -> int:
        return int(self.totals[STEPS])

    @property
    def episodes(self) -> int:
        return int(self.totals[EPISODES])

    @property
    def iterations(self) -> int:
        return self.steps // (self.settings.envs * self.settings.horizon)

    def scheduled(self, schedule: float | str) -> float:
        """Returns the present value of a setting that may be a schedule."""
        return value_at(schedule, clock(self.totals, self.seconds))

    def use_device(self, name: str) -> None:
        try:
            for tensors in (self.network.tensors, self.optimiser.tensors):
                tensors.move_to(torch.device(name))
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"device {name!r} is not available: {str(error).splitlines()[0]}") from None

    def running(self, make_game: Callable[[], Game]) -> contextlib.AbstractContextManager[None]:
        products = self.settings.batch_size * len(self.network.tensors.flat)
        is_small = products < MIN_PRODUCTS_FOR_THREADS and not self.spec.observations.has_picture
        return one_thread() if is_small else contextlib.nullcontext()

    def begin(self, game: Game) -> None:
        if self._is_untrained:
            self.network.update_input_stats(game.observation[None, :, 0], is_first=True)

    def advance(self, game: Game, steps: int) -> None:
        for _ in range(0, steps, self.settings.horizon):
            if self.finished:
                break
            iteration = self.iterations
            rng = np.random.default_rng([self.seed, iteration])  # so that there is no generator to save
            self._pool.refresh(iteration, rng)
            stats = self.iterate(game, rng)
            log_episodes(self._history, self.episodes, stats.episodes)
            self.totals += stats.totals
            self.metrics.add(iteration, self.steps, stats.measures)
        if not self.network.tensors.flat.sum().isfinite():
            raise InputError(NAN_WEIGHTS)

    def state(self) -> Arrays:
        return self.network.state() | flatten(
            optimiser=self.optimiser.state(),
            totals=self.totals,
            own=self.own_state(),
            attributes=attribute_state(self, self._built_in),
            pool=self._pool.state(),
            history=history_state(self._history, self.episodes),
            metrics=self.metrics.state(),
        )

    def restore(self, state: Arrays) -> None:
        self.adopt(state)
        self.optimiser.restore(section(state, "optimiser"))
        fill(flatten(totals=self.totals, own=self.own_state()), state, exactly=True)
        require_below("a count", np.nan_to_num(self.totals[[STEPS, EPISODES]], nan=-1), 2**53)
        self._pool.restore(section(state, "pool"))
        restore_history(self._history, section(state, "history"), np.array([self.episodes]))
        self.metrics = Metrics(section(state, "metrics"))
        restore_attributes(self, section(state, "attributes"), self._built_in)

    def adopt(self, state: Arrays) -> None:
        self.network.restore(state)
        self._is_untrained = False


def require_fits_in_memory(steps: int, spec: Spec, what: str, settings: str) -> None:
    size = steps * (spec.observations.size + spec.masked * spec.actions.width + 32) / GB
    if size > MAX_BATCH_GB:
        raise InputError(
            f"{what} would take {size:.1f} GB, and the limit is {MAX_BATCH_GB}. Lower {settings}."
        )
