"""Train, rank and show game-playing reinforcement-learning agents."""

import importlib
from typing import TYPE_CHECKING, Any

from sparring.core.import_hook import after_import

if TYPE_CHECKING:
    from sparring.bridges.browser.checks import browser_check
    from sparring.bridges.browser.drafts import browser_init
    from sparring.bridges.starcraft.game import starcraft_capture
    from sparring.core.errors import InputError, UnfinishedWarning
    from sparring.envs.parallel import parallel_env
    from sparring.experiments.evaluation import evaluate, load
    from sparring.experiments.exploits import exploit
    from sparring.experiments.game_loop import LoopAgent
    from sparring.experiments.leagues import league
    from sparring.experiments.playtests import browser_replay
    from sparring.experiments.serving import serve
    from sparring.experiments.sweeps import sweep
    from sparring.experiments.tournaments import tournament
    from sparring.experiments.training import train
    from sparring.games.maze.tools import maze_check, maze_convert, maze_new
    from sparring.reports.exports import export, report
    from sparring.reports.film import watch
    from sparring.reports.showcase import demo, resume, study
    from sparring.studio.launch import open_studio

__all__ = [
    "InputError",
    "LoopAgent",
    "UnfinishedWarning",
    "browser_check",
    "browser_init",
    "browser_replay",
    "demo",
    "evaluate",
    "exploit",
    "export",
    "league",
    "load",
    "maze_check",
    "maze_convert",
    "maze_new",
    "open_studio",
    "parallel_env",
    "report",
    "resume",
    "serve",
    "starcraft_capture",
    "study",
    "sweep",
    "tournament",
    "train",
    "watch",
]

# Each name is imported when first used, so that `import sparring` and `sparring --help` stay quick.
_HOMES = {
    "bridges.browser.checks": ["browser_check"],
    "bridges.browser.drafts": ["browser_init"],
    "experiments.playtests": ["browser_replay"],
    "experiments.serving": ["serve"],
    "bridges.starcraft.game": ["starcraft_capture"],
    "studio.launch": ["open_studio"],
    "core.errors": ["InputError", "UnfinishedWarning"],
    "experiments.evaluation": ["evaluate", "load"],
    "experiments.exploits": ["exploit"],
    "experiments.game_loop": ["LoopAgent"],
    "experiments.leagues": ["league"],
    "experiments.sweeps": ["sweep"],
    "experiments.tournaments": ["tournament"],
    "experiments.training": ["train"],
    "games.maze.tools": ["maze_check", "maze_convert", "maze_new"],
    "envs.parallel": ["parallel_env"],
    "reports.film": ["watch"],
    "reports.exports": ["export", "report"],
    "reports.showcase": ["demo", "resume", "study"],
}


def __getattr__(name: str) -> Any:
    name = "evaluate" if name == "eval" else name  # as the command is called
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"sparring.{home}"), name)
    raise AttributeError(f"module 'sparring' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def _register_environments(gymnasium: Any) -> None:
    for name in ("Maze", "Fight"):
        module = f"sparring.envs.{name.lower()}"
        gymnasium.register(f"sparring/{name}-v0", f"{module}:Single", vector_entry_point=f"{module}:Batch")


after_import("gymnasium", _register_environments)
