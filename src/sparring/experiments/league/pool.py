"""A league's frozen players, and all the rounds that they have played against each other."""

from dataclasses import dataclass, field

import numpy as np

from sparring.core.arrays import Array, Arrays, flatten, require_below, section

LEAST_PRIORITY = 0.01
"""So that a player who is always beaten is still met now and then, and not forgotten."""


@dataclass
class LeaguePool:
    """Players are numbered in the order in which they joined. Retired ones keep their number and results."""

    names: list[str]
    bots: int
    """How many of the first are bots."""
    policy_arrays: dict[int, Arrays] = field(default_factory=dict)
    """Of the trained players that have not retired."""
    results: Array = field(default_factory=lambda: np.zeros((0, 5), np.int64))
    """Rows of: the first seat's player, the second's, and the first's wins, draws and losses."""

    @property
    def active(self) -> list[int]:
        return [*range(self.bots), *self.policy_arrays]

    def join(self, name: str, policy_arrays: Arrays) -> int:
        self.policy_arrays[len(self.names)] = policy_arrays
        self.names.append(name)
        return len(self.names) - 1

    def counts(self) -> Array:
        """[first seat, second seat, (wins, draws, losses)]"""
        counts = np.zeros((len(self.names), len(self.names), 3), np.int64)
        np.add.at(counts, (self.results[:, 0], self.results[:, 1]), self.results[:, 2:])
        return counts

    def record(self, player: int) -> Array:
        """[opponent, (wins, draws, losses)], over both seats."""
        record = np.zeros((len(self.names), 3), np.int64)
        first, second = (self.results[self.results[:, seat] == player] for seat in range(2))
        np.add.at(record, first[:, 1], first[:, 2:])
        np.add.at(record, second[:, 0], second[:, :1:-1])
        return record

    def priorities(self, player: int | None) -> Array:
        """For each active player, its chance to be drawn as the opponent of that one's successor.

        This is prioritised fictitious self-play (Vinyals et al., 2019): the square of the share of rounds
        that were not won. Counting a draw as a failure keeps main agents from settling for one.
        """
        record = np.zeros((len(self.names), 3)) if player is None else self.record(player)
        wins, rounds = record[self.active, 0], record[self.active].sum(axis=1)
        weights = np.where(rounds > 0, 1 - wins / rounds.clip(1), 0.5) ** 2 + LEAST_PRIORITY
        return weights / weights.sum()

    def retire(self, judges: list[int], most: int) -> None:
        """Drops those whom the `judges` need least, the oldest first, until `most` trained ones are left."""
        need = dict(zip(self.active, np.max([self.priorities(each) for each in judges], axis=0), strict=True))
        for number in sorted(self.policy_arrays.keys() - set(judges), key=lambda each: (need[each], each)):
            if len(self.policy_arrays) > most:
                del self.policy_arrays[number]

    def state(self) -> Arrays:
        return flatten(
            results=self.results, players={str(key): each for key, each in self.policy_arrays.items()}
        )

    @classmethod
    def restored(cls, names: list[str], bots: int, state: Arrays) -> "LeaguePool":
        players = section(state, "players")
        numbers = sorted({int(name.partition(".")[0]) for name in players})
        require_below("a player", np.append(state["results"][:, :2], numbers), len(names))
        return cls(
            names, bots, {number: section(players, str(number)) for number in numbers}, state["results"]
        )
