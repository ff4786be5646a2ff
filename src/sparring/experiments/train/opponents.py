"""The game that a run trains in, with its opponents seated."""

from collections.abc import Sequence
from dataclasses import dataclass

from sparring.api.algorithm import Learner
from sparring.api.game import Game, GameFactory
from sparring.api.player import Player
from sparring.core.settings import Settings
from sparring.play.players import CHAMPION, PlayerRef, require_two_seats
from sparring.runs.folder import Folder, PathLike
from sparring.runs.incidents import IncidentLog
from sparring.runs.plans import LEARNERS, RIVAL, SELF
from sparring.runs.saved_run import SavedRun, freeze
from sparring.wrappers.seating import BothSeats, Versus

PAST_SELVES = 3


def usual_opponents(factory: GameFactory) -> list[PathLike]:
    return [*[SELF] * PAST_SELVES, *factory.training_opponents]


def find_opponents(names: Sequence[PathLike]) -> list[PlayerRef | str]:
    """Those that learn stay names."""
    return [str(name) if name in LEARNERS else PlayerRef(name) for name in names]


def choose_opponents(factory: GameFactory, game: Game, names: Sequence[PathLike]) -> list[PlayerRef | str]:
    """Each gets an equal share of the copies."""
    if names:
        require_two_seats(factory, game)
    opponents = find_opponents(names)
    for opponent in opponents:
        if isinstance(opponent, PlayerRef):
            opponent.opponent(factory, game)  # refuses one that does not fit
    return opponents


def keep_opponents(folder: Folder, opponents: Sequence[PlayerRef | str]) -> None:
    """Copies trained opponents into the run's folder, so that it resumes whatever becomes of theirs."""
    for index, opponent in enumerate(opponents):
        if isinstance(opponent, PlayerRef) and opponent.run is not None:
            freeze(folder.opponent(index), opponent.run.plan, opponent.policy_arrays, opponent.facts)


def kept_opponent(folder: Folder, index: int, name: str) -> PlayerRef:
    is_scripted = name.startswith("bot:") and name != CHAMPION
    return PlayerRef(name if is_scripted else folder.opponent(index).path, name)


@dataclass
class Arena:
    """Call it to make the game. It can be sent to another process, and called there."""

    factory: GameFactory
    settings: Settings
    copies: int
    seat: int | None
    opponents: list[tuple[str, Player]]
    both_seats: bool
    incidents: IncidentLog

    @classmethod
    def of(cls, run: SavedRun, factory: GameFactory, learner: Learner, rival: Learner | None) -> "Arena":
        names, settings = run.plan.opponents, factory.settings_type.read(run.plan.setup.game_settings)
        incidents = IncidentLog(run.folder.incidents, run.plan.game, settings.plain())
        arena = cls(factory, settings, learner.copies, learner.seat, [], names == [SELF], incidents)
        if names and not arena.both_seats:
            with factory.make(settings, training=True) as probe:
                for index, name in enumerate(names):
                    if name == SELF:
                        player = learner.past_self()
                    elif name == RIVAL and rival is not None:
                        player = rival.present_self()
                    else:
                        player = kept_opponent(run.folder, index, name).opponent(factory, probe)
                    arena.opponents.append((name, player))
        return arena

    def __call__(self) -> Game:
        game = self.factory.make(
            self.settings, self.copies // 2 if self.both_seats else self.copies, training=True
        )
        game.on_incident = self.incidents  # type: ignore[method-assign]
        if self.opponents:
            return Versus(game, self.opponents, self.seat and self.seat - 1)
        return BothSeats(game) if self.both_seats else game
