"""A league's frozen players, and all the rounds that they have played against each other."""

from dataclasses import dataclass, field

import numpy as np

from sparring.core.arrays import Array, Arrays, flatten, require_below, section

MIN_PRIORITY = 0.01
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
        """Returns the results as [first seat, second seat, (wins, draws, losses)]."""
        counts = np.zeros((len(self.names), len(self.names), 3), np.int64)
        np.add.at(counts, (self.results[:, 0], self.results[:, 1]), self.results[:, 2:])
        return counts

    def record(self, player: int) -> Array:
        """Returns a player's results over both seats, as [opponent, (wins, draws, losses)]."""
        record = np.zeros((len(self.names), 3), np.int64)
        first, second = (self.results[self.results[:, seat] == player] for seat in range(2))
        np.add.at(record, first[:, 1], first[:, 2:])
        np.add.at(record, second[:, 0], second[:, :1:-1])
        return record

    def priorities(self, player: int | None) -> Array:
        """Returns each active player's probability of being drawn as an opponent of `player`'s successor.

        This is prioritised fictitious self-play (Vinyals et al., 2019): the square of the opponent's score.
        """
        record = np.zeros((len(self.names), 3)) if player is None else self.record(player)
        points, rounds = record[self.active] @ [0, 0.5, 1], record[self.active].sum(axis=1)
        weights = np.where(rounds > 0, points / rounds.clip(1), 0.5) ** 2 + MIN_PRIORITY
        return weights / weights.sum()

    def retire(self, mains: list[int], max_size: int) -> None:
        """Drops the players of lowest priority for `mains`, oldest first, until `max_size` are left."""
        priority = dict(
            zip(self.active, np.max([self.priorities(each) for each in mains], axis=0), strict=True)
        )
        for number in sorted(self.policy_arrays.keys() - set(mains), key=lambda each: (priority[each], each)):
            if len(self.policy_arrays) > max_size:
                del self.policy_arrays[number]

    def state(self) -> Arrays:
        players = {str(number): arrays for number, arrays in self.policy_arrays.items()}
        return flatten(results=self.results, players=players)

    @classmethod
    def restored(cls, names: list[str], bots: int, state: Arrays) -> "LeaguePool":
        players = section(state, "players")
        numbers = sorted({int(name.partition(".")[0]) for name in players})
        require_below("a player", np.append(state["results"][:, :2], numbers), len(names))
        policy_arrays = {number: section(players, str(number)) for number in numbers}
        return cls(names, bots, policy_arrays, state["results"])
