"""A replay is a game, a seed and the actions played. Playing them again gives the same episode."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from sparring.api.factory import GameFactory
from sparring.api.game import Game
from sparring.api.protocols import RealTime
from sparring.api.spaces import ActionSpace
from sparring.core.errors import InputError
from sparring.core.io.files import make_folder
from sparring.core.settings import first_problem
from sparring.runs.checked_json import FORMAT, read_checked_json, write_checked_json
from sparring.runs.plans import StoredGame
from sparring.wrappers.timing import NO_ACTION

HUMAN = "human:"
"""A person's name among the players begins with it."""


class Replay(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", defer_build=True)

    format: int = pydantic.Field(default=FORMAT, ge=1, le=FORMAT)
    players: list[str]
    outcome: str
    game: StoredGame
    settings: dict[str, Any]
    seed: int = pydantic.Field(ge=0, lt=2**64)
    actions: Sequence[Sequence[int | list[Any]]]
    """[decision, seat]. A seat that did not move has NO_ACTION."""

    def require_fit(self, factory: GameFactory, probe: Game) -> None:
        """Raises unless the replay can be played in that game."""
        spec, game = probe.spec, factory.name
        if self.game.rules_version != factory.rules_version:
            raise InputError(
                f"the replay was played under version {self.game.rules_version} of the rules, "
                f"but {game} now has version {factory.rules_version}."
            )
        may_idle = spec.seats > 1 or isinstance(probe, RealTime)
        if len(self.actions) > spec.max_steps or not self.has_valid_actions(
            spec.actions, spec.seats, may_idle
        ):
            allowed = (
                f"from 0 to {spec.actions.n - 1}" if spec.actions.is_discrete else f"among {spec.actions}"
            )
            raise InputError(
                f"the replay's actions do not fit {game}, which takes up to {spec.max_steps} "
                f"steps, each of {spec.seats} action(s) {allowed}."
            )

    def has_valid_actions(self, space: ActionSpace, seats: int, may_idle: bool = True) -> bool:
        try:
            actions = np.array(self.actions, space.zeros().dtype).reshape(
                len(self.actions), seats, *space.shape
            )
        except (ValueError, TypeError, OverflowError):
            return False
        is_idle = (actions == NO_ACTION).all(axis=tuple(range(2, actions.ndim))).ravel()
        return bool((space.allows(actions) | (is_idle & may_idle)).all())

    def write(self, path: Path) -> None:
        make_folder(path.parent)
        write_checked_json(path, self.model_dump(mode="json"), indent=None)

    @classmethod
    def read(cls, path: Path) -> "Replay":
        try:
            return cls.model_validate(read_checked_json(path, megabytes=64, is_editable=True))
        except pydantic.ValidationError as error:
            raise InputError(f"{path} is not a replay: {first_problem(error)}.") from None
