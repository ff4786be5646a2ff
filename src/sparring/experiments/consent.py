"""A folder alone never makes us import code. Whoever resumes it names that code again."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sparring.api.factory import GameFactory
from sparring.api.registry import find_algorithm, user_class
from sparring.core.errors import InputError
from sparring.core.settings import untrusted
from sparring.play.players import is_custom_bot
from sparring.runs.plans import Setup


class TrustedCode(NamedTuple):
    """The code that the user has named again for `resume`, and so allows us to import."""

    games: Sequence[GameFactory] = ()
    settings: Mapping[str, Any] = {}
    bots: Collection[str] = ()

    def require(self, code: Mapping[str, str], players: Iterable[str] = ()) -> None:
        """Raises unless the user has named all the `code` of a folder's settings, and its custom bots."""
        for key in code.keys() | self.settings.keys():
            if key not in code:
                raise InputError(f"resume cannot change {key}. Use train --from.")
            if code[key] != self.settings.get(key):
                raise untrusted(key, code[key])
        for name in players:
            if is_custom_bot(name) and name not in self.bots:
                raise InputError(
                    f"one of this run's players is Python code. If you trust it, pass --bot {name}"
                )


def require_trusted(setup: Setup) -> None:
    """Raises, before any work begins, if a stored setup names a user's class that has not been trusted."""
    find_algorithm(setup.agent)
    if network := setup.agent_settings.get("network"):
        user_class(network)
