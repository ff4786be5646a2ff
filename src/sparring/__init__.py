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
    from sparring.experiments.league.league import league
    from sparring.experiments.playtest.replay import browser_replay
    from sparring.experiments.serving import serve
    from sparring.experiments.sweep.sweep import sweep
    from sparring.experiments.tournament.tournament import tournament
    from sparring.experiments.train.exploit import exploit
    from sparring.experiments.train.loop_agent import LoopAgent
    from sparring.experiments.train.training import train
    from sparring.games.maze.tools import maze_check, maze_convert, maze_new
    from sparring.play.evaluation import evaluate, load
    from sparring.reports.gif import watch
    from sparring.studio.launch import open_studio
    from sparring.workflows.export import export, report
    from sparring.workflows.resume import demo, resume, study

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
    "experiments.playtest.replay": ["browser_replay"],
    "experiments.serving": ["serve"],
    "bridges.starcraft.game": ["starcraft_capture"],
    "studio.launch": ["open_studio"],
    "core.errors": ["InputError", "UnfinishedWarning"],
    "play.evaluation": ["evaluate", "load"],
    "experiments.train.exploit": ["exploit"],
    "experiments.train.loop_agent": ["LoopAgent"],
    "experiments.league.league": ["league"],
    "experiments.sweep.sweep": ["sweep"],
    "experiments.tournament.tournament": ["tournament"],
    "experiments.train.training": ["train"],
    "games.maze.tools": ["maze_check", "maze_convert", "maze_new"],
    "envs.parallel": ["parallel_env"],
    "reports.gif": ["watch"],
    "workflows.export": ["export", "report"],
    "workflows.resume": ["demo", "resume", "study"],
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
