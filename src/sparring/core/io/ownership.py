"""Keeps a writer to the folders that it locked.

A path can come to name another folder, after a rename or a delete. So whoever locks a folder leaves a unique
token in it, and every write in `files.py` first checks that the token is still at that path.
"""

import contextlib
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from sparring.core.errors import FolderLostError


class Ownership(NamedTuple):
    """Proof that a folder is the one that was locked. It can be sent to a worker on the same machine."""

    file: Path
    token: bytes

    @property
    def is_valid(self) -> bool:
        try:
            return self.file.read_bytes() == self.token
        except (FileNotFoundError, NotADirectoryError):
            return False

    def require(self) -> None:
        if not self.is_valid:
            raise FolderLostError(
                f"{self.file.parent} was moved, deleted or replaced while in use, so its work has stopped. "
                "If it was moved, `sparring resume` on its new name goes on from the last save."
            ) from None


_OWNED: ContextVar[tuple[Ownership, ...]] = ContextVar("owned", default=())


def owned() -> tuple[Ownership, ...]:
    """Returns the ownerships under which the calling code runs, the outermost first."""
    return _OWNED.get()


def require_owned() -> None:
    for ownership in owned():
        ownership.require()


@contextlib.contextmanager
def owning(ownerships: Iterable[Ownership]) -> Iterator[None]:
    """Makes every write in the block depend on these ownerships too."""
    added = [each for each in ownerships if each not in owned()]
    _OWNED.set((*owned(), *added))
    try:
        yield
    finally:
        _OWNED.set(tuple(each for each in owned() if each not in added))
