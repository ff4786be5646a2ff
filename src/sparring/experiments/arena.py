"""The game that a run trains in, with its opponents seated."""

from collections.abc import Sequence

from sparring.agents.base import Learner
from sparring.core.arrays import flatten
from sparring.core.errors import InputError
from sparring.experiments.entrants import Entrant
from sparring.experiments.saved import SavedRun
from sparring.game import Game, Recipe
from sparring.runs.checkpoint import save_checkpoint
from sparring.runs.folder import Folder, PathLike
from sparring.versus import Versus

SELF = "self"
PAST_SELVES = 3


def choose_opponents(recipe: Recipe, game: Game, named: Sequence[PathLike]) -> list[Entrant | None]:
    """Each gets an equal share of the copies. None stands for a past self."""
    if game.spec.seats == 1:
        if named:
            raise InputError(f"{recipe.name} has one seat, so it takes no --opponent.")
        return []
    names = named or [*[SELF] * PAST_SELVES, *recipe.sparring_partners]
    opponents = [None if name == SELF else Entrant(name) for name in names]
    for opponent in filter(None, opponents):
        opponent.opponent(recipe, game)  # refuses one that does not fit
    return opponents


def keep_opponents(folder: Folder, opponents: Sequence[Entrant | None]) -> None:
    """Copies trained opponents into the run's folder, so that it resumes whatever becomes of theirs."""
    for index, opponent in enumerate(opponents):
        if opponent is not None and opponent.run is not None:
            kept = folder.opponent(index)
            kept.path.mkdir(parents=True, exist_ok=True)
            save_checkpoint(kept.checkpoint, flatten(learner=opponent.knowledge), opponent.run.facts)
            kept.write_plan(opponent.run.plan)


def kept_opponent(run: SavedRun, index: int) -> Entrant:
    name = run.plan.opponents[index]
    entrant = Entrant(name if name.startswith("bot:") else run.folder.opponent(index).path)
    entrant.name = name
    return entrant


def make_arena(run: SavedRun, recipe: Recipe, learner: Learner) -> Game:
    game = recipe.make(recipe.settings_type.read(run.plan.setup.game_settings), learner.copies, training=True)
    run.spec.require_same_spaces(game.spec, str(run.folder.path), recipe.name)
    names = run.plan.opponents
    if not names:
        return game
    if learner.copies < len(names):
        raise InputError(f"envs={learner.copies} is too few for {len(names)} opponents, who need one each.")
    players = [
        learner.past_self() if name == SELF else kept_opponent(run, index).opponent(recipe, game)
        for index, name in enumerate(names)
    ]
    return Versus(game, list(zip(names, players, strict=True)))
