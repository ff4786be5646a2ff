"""Worker processes: fresh interpreters that leave Ctrl-C to their parent and never outlive it."""

import contextlib
import gc
import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.util import Finalize
from typing import Any

ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def init_worker(parent: int) -> None:
    """Sets up a worker, as its first call: it ignores Ctrl-C, and exits when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    import psutil

    def exit_with_parent() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


class Worker:
    """A process with one OpenMP thread, which runs `work` on the other end of `pipe`."""

    def __init__(self, work: Callable[[Connection], None]) -> None:
        # loky starts a fresh interpreter as `spawn` does, but does not run the user's script again in it.
        from loky.backend import get_context

        context = get_context("loky")
        self.pipe, child_end = context.Pipe()
        arguments = os.getpid(), _Packed(work), child_end
        self._process = context.Process(target=_run, args=arguments, env=ONE_THREAD)
        self._process.start()
        child_end.close()
        Finalize(self, self._process.terminate, exitpriority=0)  # or Python would wait for it at exit

    def send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # the next `receive` tells that it has died
            self.pipe.send(message)

    def receive(self) -> Any:
        """Returns its next message, or None if it has died. What it raised is raised here."""
        try:
            message = self.pipe.recv()
        except (EOFError, OSError):
            return None
        if isinstance(message, Exception):
            raise message
        return message

    def stop(self) -> None:
        self._process.terminate()
        self._process.join()
        self.pipe.close()


class _Packed:
    """Pickles as bytes, so that the worker ignores Ctrl-C before its slow imports begin."""

    def __init__(self, content: object) -> None:
        self._content = content

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # which can also send classes from a notebook

        return bytes, (cloudpickle.dumps(self._content),)


def _run(parent: int, work: bytes, pipe: Connection) -> None:
    init_worker(parent)
    try:
        pickle.loads(work)(pipe)
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        with contextlib.suppress(OSError):
            pipe.send(error)
