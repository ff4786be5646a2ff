"""Train, rank and show game-playing reinforcement-learning agents.

The public names are listed in `__init__.pyi`. Each is imported when first used, so that start-up stays quick.
"""

from typing import Any

import lazy_loader

from sparring.core.import_hook import after_import

_find, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    return _find("evaluate" if name == "eval" else name)  # as the command is called


def _register_environments(gymnasium: Any) -> None:
    for name in ("Maze", "Fight", "Game"):
        module = f"sparring.envs.{name.lower()}"
        gymnasium.register(f"sparring/{name}-v0", f"{module}:Single", vector_entry_point=f"{module}:Batch")


after_import("gymnasium", _register_environments)
