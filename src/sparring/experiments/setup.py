"""From the names that users type to games, agents and complete settings."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from sparring.agents.deep import agents as deep
from sparring.agents.tabular import algorithms as tabular
from sparring.api.algorithm import Agent, Budget
from sparring.api.game import GameFactory, Spec
from sparring.core.errors import InputError, require_count, unknown
from sparring.core.importing import import_object
from sparring.core.settings import Settings, refuse_unknown
from sparring.games.maze.files import BUILT_IN, load_marine_maze, load_maze, parse_maze
from sparring.games.maze.game import MazeFactory
from sparring.runs.folder import Folder
from sparring.runs.plans import Setup, StoredGame

GameName: TypeAlias = str | Callable[..., Any]
"""A name such as `maze:hard`, or a class or function that makes a user's own game."""

AGENTS: dict[str, Agent] = {**tabular.AGENTS, **deep.AGENTS}
PRESETS = ("thesis",)
LOOP_GAME = "loop"
_GAME_FORMS = (
    *(f"maze:{name}" for name in BUILT_IN),
    "maze:FILE",
    "marine:NAME",
    "marine:FILE",
    "starcraft",
    "fight",
    "gym:ID",
    "browser:NAME",
    "browser:PROFILE.toml",
    "tcp:HOST:PORT",
    "MODULE:CLASS",
)


def find_game(game: GameName | GameFactory) -> GameFactory:
    if isinstance(game, GameFactory):
        return game
    if isinstance(game, str):
        kind, _, rest = game.partition(":")
        if kind.lower() == "maze" and rest:
            return MazeFactory(f"maze:{rest}", load_maze(rest))
        if kind.lower() == "marine" and rest:
            from sparring.games.marine.game import MarineFactory

            return MarineFactory(f"marine:{rest}", load_marine_maze(rest))
        if game.lower() == "starcraft":
            from sparring.bridges.starcraft.game import StarcraftFactory

            return StarcraftFactory()
        if game.lower() == "fight":
            from sparring.games.fight.game import FightFactory

            return FightFactory()
        if kind.lower() == "gym" and rest:
            from sparring.bridges.python.gym import GymFactory

            return GymFactory(f"gym:{rest}", rest)
        if kind.lower() == "browser" and rest:
            from sparring.bridges.browser.factories import browser_factory, profile_factory

            if Folder(rest).plan_file.is_file() and (
                stored := getattr(Folder(rest).read_plan(), "game", None)
            ):
                if not stored.name.startswith("browser:"):
                    raise InputError(f"{rest} was not played in a browser, but in {stored.name}.")
                return profile_factory(stored.name, stored.content or "", None)
            return browser_factory(rest)
        if kind.lower() == "tcp" and rest:
            from sparring.bridges.tcp.client import TcpFactory

            return TcpFactory(rest)
    from sparring.bridges.python.plain_class import PythonFactory

    if callable(game):
        return PythonFactory(game)
    if not isinstance(game, str):
        raise InputError(f"a game is a name, or a class or function that makes one, not {game!r}.")
    factory = import_object(game) if rest else None
    if factory is None and Path(game).is_file():
        what, kind = ("profile", "browser") if game.lower().endswith(".toml") else ("maze file", "maze")
        raise InputError(f"unknown game {game!r}. For a {what}, write {kind}:{game}")
    if factory is None and re.fullmatch(r"[\w/-]+-v\d+", game):
        raise InputError(f"unknown game {game!r}. For a Gymnasium environment, write gym:{game}")
    if factory is None:
        raise unknown("game", game, _GAME_FORMS)
    return PythonFactory(factory, game)


def reopen_game(stored: StoredGame, vouched: Sequence[GameFactory] = ()) -> GameFactory:
    """The game of a stored run. Code that it names is imported only if the user has named it too."""
    kind, _, rest = stored.name.partition(":")
    for factory in vouched:
        if is_same_game(stored, factory):
            return factory
    if stored.is_maze:
        maze = parse_maze(stored.content or "", f"the stored {stored.name}")
        if kind == "maze":
            return MazeFactory(stored.name, maze)
        from sparring.bridges.starcraft.game import StarcraftFactory
        from sparring.games.marine.game import MarineFactory

        return MarineFactory(stored.name, maze) if kind == "marine" else StarcraftFactory(maze)
    if kind == "browser":
        from sparring.bridges.browser.factories import stored_factory

        return stored_factory(stored.name, stored.content or "")
    if kind == "tcp":
        raise InputError(f"this run's game is at a server. To connect to it, pass --game {stored.name}")
    if stored.name == "fight" or (
        kind == "gym" and ":" not in rest
    ):  # Gymnasium imports what stands before a colon
        return find_game(stored.name)
    if stored.name == LOOP_GAME:
        raise InputError(
            "this run was trained in your own game loop. Only LoopAgent can "
            "go on with it, and eval needs a --game."
        )
    if not rest:
        raise unknown("game", stored.name, _GAME_FORMS)
    raise InputError(f"this run's game is Python code. If you trust it, pass --game {stored.name}")


def is_same_game(stored: StoredGame, factory: GameFactory) -> bool:
    """A file can move, and a server can change its address."""
    if stored.name.startswith("tcp:"):
        return factory.name.startswith("tcp:")
    if stored.content is not None or factory.content is not None:
        return (
            stored.content == factory.content
            and stored.name.partition(":")[0] == factory.name.partition(":")[0]
        )
    return factory.has_name(stored.name)


def settings_from(
    stored: StoredGame, setup: Setup, factory: GameFactory, named: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """Those of a run's game settings that hold in this game too."""
    is_kin = factory.family is not None and factory.family == stored.family
    if not (is_kin or is_same_game(stored, factory)):
        return dict(factory.own_settings)
    known = {key: value for key, value in setup.game_settings.items() if factory.settings_type.takes(key)}
    inherited = factory.settings_type.read(known | dict(factory.own_settings)).without_code(named)
    return inherited | dict(factory.own_settings)


def store_game(factory: GameFactory) -> StoredGame:
    return StoredGame(name=factory.name, content=factory.content)


def short_name(game: str) -> str:
    """A game's name without the folders of its file."""
    kind, _, rest = game.partition(":")
    return f"{kind}:{Path(rest).name}" if kind in ("maze", "marine", "browser") else game


def find_agent(name: str) -> Agent:
    if name not in AGENTS:
        raise unknown("agent", name, AGENTS)
    return AGENTS[name]


def default_network(preset: str | None) -> str:
    return "drqn" if preset else "ppo"


def complete_game_settings(factory: GameFactory, preset: str | None, chosen: Mapping[str, Any]) -> Settings:
    if preset is not None and preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    return factory.settings_type.read(
        {**factory.own_settings, **(factory.preset(preset) if preset else {}), **chosen}
    )


def complete_setup(
    game: GameFactory | str,
    spec: Spec,
    game_settings: Settings,
    agent_name: str | None,
    preset: str | None,
    chosen: Mapping[str, Any],
    adopts: bool = False,
    budget: Budget | None = None,
) -> Setup:
    advise = game.defaults if isinstance(game, GameFactory) and not preset else lambda spec, agent: {}
    agent_name = agent_name or advise(spec, None).get("agent")
    if agent_name is None:
        fits_table = spec.observations.discrete and spec.seats == 1
        if fits_table:
            agent_name = "q-learning" if preset else tabular.default_agent(spec, adopts)
        else:
            agent_name = default_network(preset)
    agent = find_agent(agent_name)
    agent.refuse_unsuited(spec, game.name if isinstance(game, GameFactory) else game)
    for key in chosen:
        owners = [name for name, other in AGENTS.items() if other.settings_type.takes(key)]
        if owners and agent_name not in owners and not game_settings.takes(key):
            raise InputError(f"{key} is a setting of {', '.join(owners)}, not of {agent_name}.")
    refuse_unknown(chosen, type(game_settings), agent.settings_type)
    defaults = {
        key: value for key, value in advise(spec, agent_name).items() if key not in ("agent", "steps")
    }
    try:
        refuse_unknown(defaults, agent.settings_type)
    except InputError as error:
        raise InputError(f"the [train] table of {getattr(game, 'name', game)} has an {error}") from None
    agent_settings = agent.complete_settings(spec, preset, {**defaults, **chosen})
    if budget is not None:
        agent_settings = agent.fit_to_budget(agent_settings, budget, chosen)
    return Setup(
        game_settings=game_settings.plain(),
        agent=agent_name,
        agent_settings=agent_settings.plain(),
        spec=spec,
    )


def require_seed(seed: int) -> None:
    require_count("seed", seed, least=0, most=2**64 - 1)
