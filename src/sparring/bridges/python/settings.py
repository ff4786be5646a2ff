"""The settings of games that are written in Python."""

import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, field_validator

from sparring.core.settings import Settings, untrusted


class PythonSettings(Settings):
    max_steps: int | None = Field(None, ge=1, le=10**9)
    """By default the environment's own limit, or else 10,000, or 30,000 frames of pictures."""
    win_return: float | None = None
    """If set, an episode is won when its return is at least this."""
    observation: Literal["flat", "parts"] | None = None
    """`flat` makes whole numbers one state for a table. By default that is done where a table can work."""
    teams: str | None = Field(None, pattern=r"^\d+(,\d+)*$")
    """Each seat's team, such as 0,0,1,1. By default they are found by random play."""
    processes: int | None = Field(None, ge=1, le=256)
    """How many processes step the copies in training. By default, all cores if the game is slow enough."""
    env: dict[str, Any] = Field({})
    """Keyword arguments for the environment, set as `env.NAME=VALUE`."""

    @field_validator("env")
    @classmethod
    def _decode_values(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            json.dumps(arguments)
        except TypeError as error:
            raise ValueError(f"a run stores its settings as JSON, and an {str(error).lower()}") from None
        return {name: _decoded(value) for name, value in arguments.items()}

    def code(self) -> dict[str, str]:
        """Returns the arguments that look like `module:object`, which an environment may import."""
        return {
            f"env.{name}": value
            for name, value in self.env.items()
            if isinstance(value, str) and re.fullmatch(r"[\w.]+:[\w.]+", value.removeprefix("bot:"))
        }

    def without_code(self, named: Mapping[str, Any] = {}) -> dict[str, Any]:
        for key in self.code().keys() - named.keys():
            raise untrusted(key, self.code()[key])
        return self.plain() | {"env": self.env | {key[4:]: named[key] for key in self.code()}}


def _decoded(value: Any) -> Any:
    """Parses text as JSON where it can, so that `env.is_slippery=False` is not a truthy string."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value.lower() if value.lower() in ("true", "false") else value)
    return value


class GymSettings(PythonSettings):
    twin: bool = True
    """Train in a compiled twin where there is one. Evaluation always plays the environment itself."""
    vector: bool | None = None
    """Train in the environment's own vector entry point. By default that is done wherever it can be."""
