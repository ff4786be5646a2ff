"""The game that a run trains in, with its opponents seated."""

from collections.abc import Sequence
from dataclasses import dataclass

from sparring.api.algorithm import Algorithm
from sparring.api.factory import GameFactory
from sparring.api.game import Game
from sparring.api.player import Player
from sparring.api.protocols import HasProgress, ReportsIncidents
from sparring.core.settings import Settings
from sparring.play.players import PlayerRef, require_two_seats, trained_bots
from sparring.runs.folder import Folder, PathLike
from sparring.runs.incidents import IncidentLog
from sparring.runs.plans import LEARNERS, RIVAL, SELF
from sparring.runs.saved_run import SavedRun, freeze
from sparring.wrappers.base import WrapperSettings
from sparring.wrappers.seating import BothSeats, Versus
from sparring.wrappers.shaping import ShapedReward

PAST_SELVES = 3


def default_opponents(factory: GameFactory) -> list[PathLike]:
    return [*[SELF] * PAST_SELVES, *factory.training_opponents]


def find_opponents(names: Sequence[PathLike]) -> list[PlayerRef | str]:
    """Returns a `PlayerRef` for each fixed opponent. Those that learn (self and rival) stay names."""
    return [str(name) if name in LEARNERS else PlayerRef(name) for name in names]


def choose_opponents(factory: GameFactory, game: Game, names: Sequence[PathLike]) -> list[PlayerRef | str]:
    """Returns the opponents, having checked that they fit the game. Each gets an equal share of copies."""
    if names:
        require_two_seats(factory, game)
    opponents = find_opponents(names)
    for opponent in opponents:
        if isinstance(opponent, PlayerRef):
            opponent.make_for(factory, game)  # refuses one that does not fit
    return opponents


def save_opponents(folder: Folder, opponents: Sequence[PlayerRef | str]) -> None:
    """Copies trained opponents into the run's folder, so that it resumes whatever becomes of theirs."""
    for index, opponent in enumerate(opponents):
        if isinstance(opponent, PlayerRef) and opponent.run is not None:
            freeze(folder.opponent(index), opponent.run.plan, opponent.policy_arrays, opponent.facts)


def load_opponent(folder: Folder, index: int, name: str) -> PlayerRef:
    is_scripted = name.startswith("bot:") and name not in trained_bots()
    return PlayerRef(name if is_scripted else folder.opponent(index).path, name)


@dataclass
class TrainingGame:
    """Call it to make a run's game, wrapped as its algorithm sees it. It can be sent to another process."""

    factory: GameFactory
    settings: Settings
    wrapper_settings: WrapperSettings
    copies: int
    opponents: list[tuple[str, Player]]
    both_seats: bool
    incidents: IncidentLog

    @classmethod
    def of(
        cls, run: SavedRun, factory: GameFactory, learner: Algorithm, rival: Algorithm | None
    ) -> "TrainingGame":
        names, settings = run.plan.opponents, factory.settings_type.read(run.plan.setup.game_settings)
        wrapper_settings = WrapperSettings.read(run.plan.setup.wrapper_settings)
        both_seats, opponents = names == [SELF], []
        if names and not both_seats:
            with factory.make(settings, training=True) as probe:
                for index, name in enumerate(names):
                    if name == SELF:
                        player = learner.past_player(wrapper_settings.pool, wrapper_settings.pool_steps)
                    elif name == RIVAL and rival is not None:
                        player = rival.live_player()
                    else:
                        player = load_opponent(run.folder, index, name).make_for(factory, probe)
                    opponents.append((name, player))
        incidents = IncidentLog(run.folder.incidents, run.plan.game, settings.plain())
        return cls(factory, settings, wrapper_settings, learner.copies, opponents, both_seats, incidents)

    def __call__(self) -> Game:
        copies = self.copies // 2 if self.both_seats else self.copies
        game = self.factory.make(self.settings, copies, training=True)
        if isinstance(game, ReportsIncidents):
            game.on_incident = self.incidents
        if isinstance(game, HasProgress):
            game = ShapedReward(game, self.wrapper_settings.shaping)
        if self.opponents:
            return Versus(game, self.opponents, self.wrapper_settings.seat_index)
        return BothSeats(game) if self.both_seats else game
