"""A player, a game and perhaps an opponent, brought together to play without learning."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.api.factory import GameFactory
from sparring.api.game import Game
from sparring.api.registry import without_trusted
from sparring.core.arrays import Array
from sparring.core.errors import PartnerLeftError, require_seed
from sparring.core.jit.compiled import compiled
from sparring.core.progress import Progress, Watcher, ignore
from sparring.core.rng import Stream, derive, spawn
from sparring.core.settings import Settings, refuse_unknown
from sparring.play.match import Match
from sparring.play.players import PlayerRef, find_common_game, require_opponents
from sparring.runs.folder import PathLike
from sparring.runs.replay import Replay
from sparring.runs.stored_games import GameName, store_game
from sparring.wrappers.seating import SeatedPlayer

MOST_COPIES, PYTHON_GAME_COPIES = 1024, 32


@dataclass
class Matchup:
    """The player takes one team's seats, and the opponent all others. It holds no game, so jobs can carry it."""

    factory: GameFactory
    settings: Settings
    player: PlayerRef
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
    ) -> "Matchup":
        """Makes one from the names and settings that a user gave."""
        require_seed(seed)
        chosen = without_trusted(chosen)
        first, second = PlayerRef(player), None if opponent is None else PlayerRef(opponent)
        factory, settings = find_common_game([each for each in (first, second) if each], game, chosen)
        refuse_unknown(chosen, factory.settings_type, first.play_settings_type)
        if second is None:
            with factory.make(settings) as probe:
                second = PlayerRef(factory.eval_opponent) if any(probe.spec.team_of) else None
        return cls(factory, settings, first, second, seed, chosen)

    def start(self, wanted_copies: int) -> Match:
        """Starts a match. Each seed is played in consecutive copies, with the player in each team in turn."""
        game = self._make_game(wanted_copies)
        self.player.require_fit(game.spec, self.factory.name)
        teams, player = (
            np.array(game.spec.team_of),
            self.player.make(game.spec, self.play_settings, self.seed, self.factory),
        )
        is_players = teams == np.arange(game.copies)[:, None] % (teams.max() + 1)
        seeds = spawn(self.seed, Stream.EVALUATION, game.copies).repeat(teams.max() + 1)[: game.copies]
        player.seed(spawn(self.seed, Stream.PLAYER, int(is_players.sum())))
        seated = [SeatedPlayer(game, player, np.flatnonzero(is_players))]
        if self.opponent is not None:
            require_opponents(self.factory, game)
            opponent, (copies, seats) = self.opponent.make_for(self.factory, game), np.nonzero(~is_players)
            opponent.seed(derive(seeds[copies] + (seats ^ 1).astype(np.uint64), Stream.PLAYER))
            seated.append(SeatedPlayer(game, opponent, np.flatnonzero(~is_players)))
        game.reset(seeds)
        return Match(game, seated)

    def play(self, episodes: int, watcher: Watcher = ignore) -> Array:
        """Returns [episode, (steps, return, won, lost)] for the player's first seat.

        Each copy plays a fixed share of the episodes. Taking the first to finish would favour short ones.
        """
        match, results, finished = self.start(episodes), np.zeros((episodes, 4)), 0
        game, player = match.game, match.seated[0]
        seats = player.places[np.unique(player.copies, return_index=True)[1]] % game.spec.seats
        played = np.zeros(game.copies, np.int64)
        with game:
            while finished < episodes:
                try:
                    match.step()
                except PartnerLeftError:  # whoever had the other seat at a server wanted fewer
                    if not played.min():
                        raise
                    results = results[: played.min() * game.copies]
                    break
                finished += _tally(
                    seats, game.reward, match.episode_start, game.won, game.lost, played, results
                )
                if match.steps % (1024 if game.is_compiled else 16) == 0:
                    watcher(Progress("Evaluating", finished, episodes))
        self.can_win = game.reports_wins
        return results

    def record(self) -> Replay:
        """Plays one episode, with the player in the first team."""
        match, actions = self.start(1), []
        with match.game as game:
            while not (match.steps and match.episode_start[0]):
                match.step()
                actions.append(match.actions[0].tolist())
        outcome = "won" if game.won[0, 0] else "drawn" if self.opponent and not game.lost[0, 0] else "lost"
        return Replay(
            players=[each.name for each in (self.player, self.opponent) if each],
            outcome=outcome if game.reports_wins or self.opponent else "ended",
            game=store_game(self.factory),
            settings=self.settings.plain(),
            seed=int(spawn(self.seed, Stream.EVALUATION)[0]),
            actions=actions,
        )

    def _make_game(self, wanted_copies: int) -> Game:
        game = self.factory.make(self.settings)
        # A network takes nearly as long over one observation as over a few dozen.
        teams, trained_in = (
            max(game.spec.team_of) + 1,
            min(self.player.trained_with.get("envs", 1), PYTHON_GAME_COPIES),
        )
        most = MOST_COPIES // 16 if game.spec.observations.is_picture else MOST_COPIES
        copies = min(wanted_copies, most, game.max_copies or teams * max(1, trained_in // teams))
        if copies > 1:
            game.close()
            game = self.factory.make(self.settings, copies)
        return game


@compiled
def _tally(
    seats: Array, reward: Array, ended: Array, won: Array, lost: Array, played: Array, results: Array
) -> int:
    """Adds a step to each copy's row of `results`. Returns how many episodes it finished."""
    finished = 0
    for copy, seat in enumerate(seats):
        episode = played[copy] * len(seats) + copy
        if episode < len(results):
            results[episode, 0] += 1
            results[episode, 1] += reward[copy, seat]
            if ended[copy]:
                results[episode, 2], results[episode, 3] = won[copy, seat], lost[copy, seat]
                played[copy] += 1
                finished += 1
    return finished
