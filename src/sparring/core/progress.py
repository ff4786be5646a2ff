"""How long jobs say how far they have got, and how they are interrupted."""

import contextlib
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


def ignore(progress: Progress) -> None:
    pass


@contextlib.contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turns Ctrl-C into an event, so that work can stop where it is safe to save, and raises it afterwards.

    A second Ctrl-C is not deferred.
    """
    requested = threading.Event()
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield requested
        return

    def defer(*_: object) -> None:
        requested.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, defer)
    try:
        yield requested
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if requested.is_set():
        raise KeyboardInterrupt
