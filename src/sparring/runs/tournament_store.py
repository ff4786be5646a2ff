"""A tournament's finished rounds. They are added in parts, and a part is never rewritten."""

from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Array, DamagedStateError, fill, flatten, require_below
from sparring.core.io.files import make_folder
from sparring.runs.checkpoint import load_checkpoint, reporting_damage, save_checkpoint
from sparring.runs.folder import Folder
from sparring.runs.plans import TournamentPlan

UNPLAYED, WON, DRAWN, LOST, TIMED_OUT = range(5)
ROUND = np.dtype([("outcome", "i1"), ("ticks", "i4"), ("lead", "f4"), ("distance", "f4")])
"""As the first seat saw it. `distance` is summed over the ticks."""


class Part(NamedTuple):
    pairs: Array
    """[pair, seat], as numbers of players."""
    seeds: Array
    """Which of the tournament's seeds each pair played, by number."""
    rounds: Array
    """[pair, seed]"""
    actions: Array
    """[player, action]: how often it was chosen."""
    films: Array
    """[tick, pair, seat]: the actions of the first seed's round, or NO_ACTION. Empty without that seed."""


class TournamentStore:
    def __init__(self, folder: Folder, plan: TournamentPlan) -> None:
        self._path, self._plan = folder.parts.absolute(), plan

    def add(self, part: Part, seconds: float) -> None:
        make_folder(self._path)
        # No round is in two parts, so a part's first round names it.
        name = f"{part.pairs[0, 0]}-{part.pairs[0, 1]}-{part.seeds[0]}.safetensors"
        save_checkpoint(self._path / name, flatten(**part._asdict()), {"seconds": seconds})

    def read(self) -> tuple[Array, Array, float]:
        """Returns the rounds as [first seat, second seat, seed], the action counts and the seconds spent."""
        players, seconds = len(self._plan.players), 0.0
        rounds = np.zeros((players, players, self._plan.rounds), ROUND)
        actions = np.zeros((players, self._plan.actions), np.int64)
        for path in sorted(self._path.glob("*.safetensors")):
            arrays, facts = load_checkpoint(path, lambda name: name != "films")
            with reporting_damage(path):
                if not {"pairs", "seeds"} <= arrays.keys():
                    raise DamagedStateError("it is not part of a tournament")
                pairs, seeds = arrays["pairs"], arrays["seeds"]
                require_below("a player", pairs, players)
                require_below("a seed", seeds, self._plan.rounds)
                played, action_counts = np.zeros((len(pairs), len(seeds)), ROUND), np.zeros_like(actions)
                fill(flatten(rounds=played, actions=action_counts), arrays, exactly=True)
            rounds[pairs[:, :1], pairs[:, 1:], seeds] = played
            actions += action_counts
            seconds += facts["seconds"]
        return rounds, actions, seconds

    def recorded_actions(self, among: Array) -> dict[tuple[int, int], Array]:
        """Returns the actions of the first round of each pair `among` those players."""
        found: dict[tuple[int, int], Array] = {}
        for path in self._path.glob("*-0.safetensors"):
            pairs = load_checkpoint(path, lambda name: name == "pairs").arrays["pairs"]
            if len(wanted := np.flatnonzero(np.isin(pairs, among).all(axis=1))):
                films = load_checkpoint(path, lambda name: name == "films").arrays["films"]
                for index in wanted:
                    found[pairs.item(index, 0), pairs.item(index, 1)] = films[:, index].copy()
        return found
