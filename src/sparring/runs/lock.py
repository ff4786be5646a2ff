"""The lock that gives a folder one writer, and how other processes find that writer and ask it to stop."""

import contextlib
import os
import secrets
import socket
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from sparring.core.errors import InputError
from sparring.core.io.files import remove
from sparring.core.io.ownership import Ownership, owning, require_owned
from sparring.core.progress import interrupt

LOCK, OWNER, STOP = ".lock", ".owner.lock", ".stop.lock"
_WAIT_SECONDS = 0.5
"""How long a writer waits for the lock, which `find_owner` takes for a moment."""
_POLL_SECONDS = 0.2


@contextlib.contextmanager
def locked(path: Path) -> Iterator[Ownership]:
    """Locks a folder against other writers. If another folder takes its place, our writes are refused.

    The system frees the lock if we are killed.
    """
    require_owned()
    folder = path.absolute()
    if not folder.is_dir():  # filelock would create it
        raise InputError(f"{path} no longer exists.")
    lock = filelock.FileLock(folder / LOCK, thread_local=False)
    try:
        lock.acquire(timeout=_WAIT_SECONDS)
    except filelock.Timeout:
        raise InputError(f"{path} is in use by another run.") from None
    token = f"{os.getpid()} {secrets.token_hex(16)} {socket.gethostname()}"
    ownership, released = Ownership(folder / OWNER, token.encode()), threading.Event()
    with contextlib.ExitStack() as stack:
        stack.callback(lock.release)
        remove(ownership.file, folder / STOP)  # they could be links
        ownership.file.write_bytes(ownership.token)
        arguments = ownership, threading.get_ident(), released
        threading.Thread(target=_wait_for_stop, args=arguments, daemon=True).start()
        stack.enter_context(owning([ownership]))
        try:
            yield ownership
        except Exception:
            ownership.require()  # a lost folder is the real cause of whatever then failed to read it
            raise
        finally:
            released.set()
            if ownership.is_valid:
                remove(folder / STOP, ownership.file)


def find_owner(folder: Path) -> Any:
    """Returns the `psutil.Process` on this machine that has locked a folder, or None."""
    import psutil

    with contextlib.suppress(OSError, ValueError, OverflowError, psutil.Error):
        pid, _, host = (folder / OWNER).read_bytes().decode().split(" ", 2)
        try:
            with filelock.FileLock(folder / LOCK, timeout=0):
                return None  # the owner was killed, or this is a copy of its folder
        except filelock.Timeout:
            return psutil.Process(int(pid)) if host == socket.gethostname() else None
    return None


def request_stop(folder: Path) -> None:
    """Asks a folder's owner to save and stop. It uses a file, because Windows has no signal for that."""
    with contextlib.suppress(FileNotFoundError, FileExistsError):
        (folder / STOP).touch(exist_ok=False)


def _wait_for_stop(ownership: Ownership, thread: int, released: threading.Event) -> None:
    while not released.wait(_POLL_SECONDS):
        with contextlib.suppress(OSError):
            if ownership.file.with_name(STOP).exists() and ownership.is_valid:
                interrupt(thread)
                return
