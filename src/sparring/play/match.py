"""A player, a game and perhaps an opponent, brought together to play without learning."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.api.game import Game, GameFactory, Seeds
from sparring.api.player import Player
from sparring.core.arrays import Array
from sparring.core.errors import PartnerLeftError
from sparring.core.jit.compiled import compiled
from sparring.core.progress import Progress, Watcher, ignore
from sparring.core.rng import Stream, spawn
from sparring.core.settings import Settings, refuse_unknown
from sparring.experiments.setup import GameName, require_seed, store_game
from sparring.play.players import PlayerRef, find_venue, require_two_seats
from sparring.runs.folder import PathLike
from sparring.runs.replay import Replay
from sparring.wrappers.seating import SeatedPlayer, Versus

MOST_COPIES, OUTSIDE_COPIES = 1024, 32


@dataclass
class Match:
    factory: GameFactory
    settings: Settings
    player_ref: PlayerRef
    opponent: PlayerRef | None = None
    seed: int = 0
    play_settings: Mapping[str, Any] = field(default_factory=dict)
    can_win: bool = field(default=True, init=False)
    """Known once it has been played."""

    @classmethod
    def arrange(
        cls,
        player: PathLike,
        opponent: PathLike | None,
        game: GameName | None,
        seed: int,
        chosen: Mapping[str, Any],
    ) -> "Match":
        require_seed(seed)
        player_refs = [PlayerRef(name) for name in (player, opponent) if name is not None]
        factory, settings = find_venue(player_refs, game, chosen)
        refuse_unknown(chosen, factory.settings_type, player_refs[0].play_settings_type)
        with factory.make(settings) as probe:
            if opponent is None and probe.spec.seats == 2:
                player_refs.append(PlayerRef(factory.eval_opponent))
        return cls(
            factory, settings, player_refs[0], player_refs[1] if len(player_refs) > 1 else None, seed, chosen
        )

    def seat(self, wanted_copies: int) -> tuple[Game, Player]:
        """The game, reset, as its one player sees it. Copies come in pairs that swap seats on one seed."""
        game = self.factory.make(self.settings)
        # A network takes nearly as long over one observation as over a few dozen.
        seats, trained_in = game.spec.seats, min(self.player_ref.trained_with.get("envs", 1), OUTSIDE_COPIES)
        most = game.max_copies or seats * max(1, trained_in // seats)
        most = min(most, MOST_COPIES >> 4 * game.spec.observations.is_picture)
        if min(wanted_copies, most) > 1:
            game.close()
            game = self.factory.make(self.settings, min(wanted_copies, most))
        self.player_ref.require_fit(game.spec, self.factory.name)
        player = self.player_ref.player(game.spec, self.play_settings, self.seed, self.factory)
        seeds = self.game_seeds(game.copies)
        if self.opponent is not None:
            require_two_seats(self.factory, game)
            opponents = [(self.opponent.name, self.opponent.opponent(self.factory, game))]
            game = Versus(game, opponents, observations=player.spec.observations)
            seeds = seeds.repeat(2)[: game.copies]
        game.reset(seeds)
        player.seed(spawn(self.seed, Stream.PLAYER, game.copies))
        return game, player

    def steps(self, wanted_copies: int) -> Iterator[tuple[Game, Array]]:
        """Plays on and on. After each step it yields the game and the player's actions."""
        game, player = self.seat(wanted_copies)
        episode_start = np.ones(game.copies, np.bool_)
        seated = (
            SeatedPlayer(game, player, np.arange(game.copies))
            if player.spec.observations != game.spec.observations
            else None
        )
        with game:
            while True:
                actions = (
                    seated.act(episode_start)
                    if seated
                    else player.act_batch(game.observation[:, 0], episode_start)
                )[:, None]
                game.step(actions)
                np.logical_or(game.terminated, game.truncated, out=episode_start)
                yield game, actions

    def game_seeds(self, copies: int) -> Seeds:
        return spawn(self.seed, Stream.EVALUATION, copies)

    def play(self, episodes: int, watcher: Watcher = ignore) -> Array:
        """The steps, return, win and loss of each episode.

        Each copy plays a fixed share of them. Taking the first to finish would favour short episodes.
        """
        results, played, finished = np.zeros((episodes, 4)), np.zeros(MOST_COPIES, np.int64), 0
        try:
            for count, (game, _) in enumerate(self.steps(episodes), start=1):
                finished += _tally(
                    game.reward, game.terminated, game.truncated, game.won, game.lost, played, results
                )
                self.can_win = game.reports_wins
                if finished == episodes:
                    break
                if count % (1024 if game.is_compiled else 16) == 0:
                    watcher(Progress("Evaluating", finished, episodes))
        except PartnerLeftError:  # whoever had the other seat wanted fewer
            if not finished or not (fewest := played[: game.copies].min()):
                raise
            return results[: fewest * game.copies]
        return results

    def record(self) -> Replay:
        """One episode, with the player in the first seat."""
        actions: list[list[int]] = []
        for game, chosen in self.steps(1):
            actions.append((game.joint_actions if isinstance(game, Versus) else chosen)[0].tolist())
            if game.terminated[0] or game.truncated[0]:
                break
        outcome = "won" if game.won.item() else "drawn" if self.opponent and not game.lost.item() else "lost"
        if not game.reports_wins:
            outcome = "ended"
        names = [each.name for each in (self.player_ref, self.opponent) if each]
        seed = int(self.game_seeds(1)[0])
        return Replay(
            players=names,
            outcome=outcome,
            game=store_game(self.factory),
            settings=self.settings.plain(),
            seed=seed,
            actions=actions,
        )


@compiled
def _tally(
    reward: Array,
    terminated: Array,
    truncated: Array,
    won: Array,
    lost: Array,
    played: Array,
    results: Array,
) -> int:
    finished = 0
    for copy in range(len(reward)):
        episode = played[copy] * len(reward) + copy
        if episode < len(results):
            results[episode, 0] += 1
            results[episode, 1] += reward[copy, 0]
            if terminated[copy] or truncated[copy]:
                results[episode, 2], results[episode, 3] = won[copy, 0], lost[copy, 0]
                played[copy] += 1
                finished += 1
    return finished
