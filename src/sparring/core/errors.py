"""Errors that come from bad input or the outside world, and helpers that word them."""

import difflib
import traceback
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path


class InputError(ValueError):
    """Bad input. The message names the cause, and the command prints it without a traceback."""


class UntrustedError(InputError):
    """A run names Python code that the user has not trusted."""


class UnfinishedWarning(UserWarning):
    """A run is being used before its training has finished."""


class GameLostError(OSError):
    """An outside game has quit, frozen or gone out of reach. What was learned until then is saved."""


class FolderLostError(OSError):
    """The folder that a writer locked is no longer at its path."""


class PartnerLeftError(GameLostError):
    """Nobody takes the other seat at a game server."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """Returns the error for a name that does not exist, with the nearest one that does."""
    names = list(valid)
    lowered = {each.lower(): each for each in names}
    nearest = difflib.get_close_matches(name.lower(), lowered, n=1)
    hint = f"Did you mean {lowered[nearest[0]]!r}? " if nearest else ""
    return InputError(f"unknown {kind} {name!r}. {hint}Choose from: {', '.join(names)}.")


def require_count(name: str, value: int | None, minimum: int = 1, maximum: int = 10**15) -> None:
    if value is not None and (
        isinstance(value, bool) or not isinstance(value, Integral) or not minimum <= value <= maximum
    ):
        raise InputError(f"{name} should be a whole number from {minimum} to {maximum:,}, not {value!r}.")


def describe_error(error: BaseException) -> str:
    """Returns one line: our own message, or another exception with the place where it was raised."""
    if isinstance(error, InputError | OSError):
        return " ".join(str(error).split())
    place = traceback.extract_tb(error.__traceback__)[-1]
    message = f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
    return " ".join(message.split())


def require_seed(seed: int) -> None:
    require_count("seed", seed, minimum=0, maximum=2**64 - 1)


def where_raised(error: BaseException) -> str:
    """Returns the file and line of the user's code that an error passed last, as part of a sentence."""
    frames = [
        each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(_PACKAGE)
    ]
    own = [
        each
        for each in frames
        if "-packages" not in each.filename and not each.filename.startswith(_STANDARD)
    ]
    return f" at {(own or frames)[-1].filename}, line {(own or frames)[-1].lineno}" if frames else ""


_PACKAGE, _STANDARD = str(Path(__file__).parents[1]), str(Path(traceback.__file__).parent)
