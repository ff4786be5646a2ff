"""The errors that are no fault of ours."""

import difflib
from collections.abc import Iterable
from numbers import Integral


class InputError(ValueError):
    """Bad input. The message names the cause, and the command prints it without a traceback."""


class GameLostError(OSError):
    """An outside game has quit, frozen or gone out of reach. What was learned until then is saved."""


class FolderLostError(OSError):
    """The folder that a writer locked is no longer at its path."""


class PartnerLeftError(GameLostError):
    """Nobody takes the other seat at a game server."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = list(valid)
    lowered = {each.lower(): each for each in names}
    nearest = difflib.get_close_matches(name.lower(), lowered, n=1)
    hint = f"Did you mean {lowered[nearest[0]]!r}? " if nearest else ""
    return InputError(f"unknown {kind} {name!r}. {hint}Choose from: {', '.join(names)}.")


def require_count(name: str, value: int | None, least: int = 1, most: int = 10**15) -> None:
    if value is not None and (
        isinstance(value, bool) or not isinstance(value, Integral) or not least <= value <= most
    ):
        raise InputError(f"{name} should be a whole number from {least} to {most:,}, not {value!r}.")
