"""Progress reports from long jobs, and interrupting those jobs safely."""

import _thread
import contextlib
import ctypes
import signal
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias


class Progress(NamedTuple):
    task: str
    done: int
    total: int | None
    """None where the end is not known in advance."""
    detail: str = ""


Watcher: TypeAlias = Callable[[Progress], None]

INTERRUPTED = ctypes.c_bool()
"""Whether a Ctrl-C is being deferred. A user's compiled loop reads it, and gives up if it has run long."""
_deferring: dict[int, threading.Event] = {}
"""The event of each thread that is inside `deferred_interrupt`."""


def ignore(progress: Progress) -> None:
    pass


@contextlib.contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turns Ctrl-C into an event, so that work can stop where it is safe to save, and raises it afterwards.

    A second Ctrl-C is not deferred.
    """
    requested, thread = threading.Event(), threading.get_ident()
    is_main = thread == threading.main_thread().ident
    handles_ctrl_c = is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler

    def defer(*_: object) -> None:
        requested.set()
        INTERRUPTED.value = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    if handles_ctrl_c:
        signal.signal(signal.SIGINT, defer)
    _deferring.setdefault(thread, requested)
    try:
        yield requested
    finally:
        if _deferring[thread] is requested:
            del _deferring[thread]
        if handles_ctrl_c:
            INTERRUPTED.value = False
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if requested.is_set():
        raise KeyboardInterrupt


def interrupt(thread: int) -> None:
    """Stops the work of another thread as Ctrl-C would, even where the shell has turned Ctrl-C off."""
    if requested := _deferring.get(thread):
        requested.set()
    elif thread == threading.main_thread().ident:
        _thread.interrupt_main()
