"""AlphaZero's games against itself, and the replay buffer that they fill."""

from concurrent.futures import Executor
from typing import Any

import numpy as np

from sparring.agents.deep.buffers.episode_stats import EpisodeStats, RolloutStats
from sparring.agents.deep.threads import single_threaded_workers
from sparring.agents.search.player import ROLLOUT_SIMULATIONS
from sparring.agents.search.search import GAMMA, Evaluator, Result, Search, join_results
from sparring.api.game import Spec
from sparring.core.arrays import Array
from sparring.core.rng import GENERATOR

YARDSTICK_COPIES = 2
"""In so many copies, one on each side, the opponent is `bot:mcts`. They give the curve of its strength."""
SHARD_COPIES = 256
"""Shards of so many copies search in parallel threads. No result depends on the number of cores."""
LOST, WON = -0.95, 0.998
"""A move of a lower value is not explored, and nor is a position of a higher one."""
_STEP = np.dtype([("value", "f4"), ("reward", "f4"), ("sign", "f4"), ("follows_search", "?")])


class SelfPlay:
    def __init__(self, spec: Spec, settings: Any) -> None:
        self._spec, self._settings = spec, settings
        space, shape, actions = spec.observations, (settings.horizon, settings.envs), (spec.actions.n,)
        self.observations, self._steps = np.zeros(shape + space.shape, space.dtype), np.zeros(shape, _STEP)
        fields = [
            ("observation", space.dtype, space.shape),
            ("legal", "?", actions),
            ("policy", "f4", actions),
            ("return", "f4"),
        ]
        self.replay = np.zeros(max(settings.replay, self._steps.size), np.dtype(fields, align=True))
        self.episode_stats = EpisodeStats(settings.envs, settings.horizon, GAMMA)
        self._game = None

    def collect(
        self, game: Any, evaluator: Evaluator, earlier_steps: int, rng: np.random.Generator
    ) -> RolloutStats:
        """Plays `horizon` moves in every copy, and adds them to the replay."""
        if game is not self._game:
            self._game, self._yardstick, self._symmetries = game, Search(game, None), game.symmetries()
            self._shards = np.array_split(np.arange(game.copies), -(-game.copies // SHARD_COPIES))
            self._searches = [Search(game, evaluator) for _ in self._shards]
        for search in self._searches:
            search.evaluator = evaluator
        slots: Array = (earlier_steps + np.arange(self._steps.size).reshape(self._steps.shape)) % len(
            self.replay
        )
        with game.naming_lines(), single_threaded_workers() as threads:
            for step, step_slots in enumerate(slots):
                self._play_move(game, step, step_slots, rng, threads)
        self.replay["return"][slots] = lambda_returns(self._steps, self._settings.td_lambda)
        stats = self.episode_stats.end_rollout(game)
        if self._spec.turns:
            played = stats.episodes[stats.episodes["copy"] < YARDSTICK_COPIES]
            wins = np.where(played["copy"] == self._spec.team_of[0], played["won"], played["lost"])
            stats.measures["win_rate/bot:mcts"] = wins.sum(), len(played)
            stats.measures.pop("win_rate")
        return stats

    def sample(self, slots: Array) -> tuple[Array, Array, Array, Array]:
        """Returns those positions' observations, masks, policies and returns, a share under each symmetry."""
        batch = self.replay.take(slots)
        observations, legal, policies = (batch[name].copy() for name in ("observation", "legal", "policy"))
        flat, ends = (
            observations.reshape(len(slots), -1),
            np.linspace(0, len(slots), len(self._symmetries) + 2),
        )
        for (cells, actions), first, end in zip(
            self._symmetries, ends.astype(int), ends[1:].astype(int), strict=False
        ):
            for array, order in ((flat, cells), (legal, actions), (policies, actions)):
                array[first:end] = array[first:end].take(order, axis=1)
        return observations, legal, policies, batch["return"].copy()

    def _play_move(
        self, game: Any, step: int, slots: Array, rng: np.random.Generator, threads: Executor
    ) -> None:
        copies, teams, record = np.arange(game.copies), np.array(self._spec.team_of), self._steps[step]
        roots, generators = game.positions(copies), rng.integers(2**63, size=game.copies).astype(GENERATOR)
        is_measured = (copies < YARDSTICK_COPIES) & self._spec.turns
        bots = np.flatnonzero(is_measured & (teams[roots.seats] != copies))

        def search_shard(search: Search, shard: Array) -> Result:
            return search.run(
                game.positions(shard), generators[shard], self._settings.simulations, noise_weight=1.0
            )

        results = threads.map(search_shard, self._searches, self._shards)
        if len(bots):
            by_bot = self._yardstick.run(game.positions(bots), generators[bots], ROLLOUT_SIMULATIONS)
        result = join_results(list(results))
        self.observations[step] = self.replay["observation"][slots] = roots.observations
        self.replay["legal"][slots], self.replay["policy"][slots] = roots.legal, result.policy

        actions = np.where(is_measured, result.actions, self._explore(roots.legal, result, rng))
        if len(bots):
            actions[bots] = by_bot.actions
        game.step(actions[:, None].repeat(self._spec.seats, axis=1))

        has_ended = np.zeros(game.copies, np.bool_)
        self.episode_stats.record_step(game, np.zeros(game.copies, np.float32), has_ended)
        record["value"], record["reward"] = (
            result.values,
            game.reward[copies, roots.seats] / self._yardstick.scale,
        )
        record["sign"] = np.where(teams[game.acting.argmax(axis=1)] == teams[roots.seats], 1, -1) * ~has_ended
        record["follows_search"] = (actions == result.actions) & ~game.truncated

    def _explore(self, legal: Array, result: Result, rng: np.random.Generator) -> Array:
        """Returns the search's moves, some replaced by random ones that it has not found to lose.

        Most copies also open at random, each for its own number of moves, so that games stay varied.
        """
        moves_played = self.episode_stats.running["steps"]
        opening = np.linspace(-0.5, 1.5, len(legal)) * moves_played.mean()
        is_random = (moves_played < opening) | (rng.random(len(legal)) < self._settings.random_moves)
        allowed = legal & (result.q_values > LOST)
        is_random &= allowed.any(axis=1) & (result.values < WON)
        return np.where(is_random, (rng.random(legal.shape) + allowed).argmax(axis=1), result.actions)


def lambda_returns(steps: Array, td_lambda: float) -> Array:
    """Returns each of steps[step, copy]'s target, for its own player.

    `sign` is -1 where the other side moves next, and 0 at an ending. What followed a move that the search did
    not choose says nothing of the position, so there the target is the search's value alone.
    """
    returns, later = np.empty(steps.shape, np.float32), np.zeros(steps.shape[1], np.float32)
    for index in reversed(range(len(steps))):
        step = steps[index]
        is_known = step["follows_search"] & ((index + 1 < len(steps)) | (step["sign"] == 0))
        outcome = step["reward"] + GAMMA * step["sign"] * later
        later = returns[index] = step["value"] + td_lambda * is_known * (outcome - step["value"])
    return returns
