"""Runs independent jobs on every core."""

import contextlib
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from typing import Any, TypeVar

from sparring.core.processes import ONE_THREAD, serve_parent

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_POLL_SECONDS = 0.1


def run_jobs(
    work: Callable[[_Job, threading.Event | None], _Result],
    jobs: Iterable[_Job],
    workers: int,
    in_threads: bool,
    stop: threading.Event,
) -> Iterator[list[_Result]]:
    """Yields the newly finished results several times a second, until all are done or `stop` is set.

    Threads suit work that releases the GIL. It gets an event, and should give up soon after that is set.
    Processes suit any work, and are killed instead.
    """
    waiting, abandoned = iter(jobs), threading.Event()
    running: set[futures.Future[_Result]] = set()
    with _threads(workers, abandoned) if in_threads else _processes(workers) as pool:
        while not stop.is_set():
            fresh = itertools.islice(waiting, 8 * workers - len(running))
            running |= {pool.submit(work, job, abandoned if in_threads else None) for job in fresh}
            if not running:
                return
            done, running = futures.wait(running, _POLL_SECONDS, futures.FIRST_COMPLETED)
            yield [future.result() for future in done]


@contextlib.contextmanager
def _threads(workers: int, abandoned: threading.Event) -> Iterator[futures.Executor]:
    pool = futures.ThreadPoolExecutor(workers)
    try:
        yield pool
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _processes(workers: int) -> Iterator[Any]:
    # loky starts fresh interpreters as `spawn` does, but can also send them classes from a notebook.
    import loky

    pool = loky.ProcessPoolExecutor(
        workers, initializer=serve_parent, initargs=(os.getpid(),), env=ONE_THREAD
    )
    try:
        yield pool
    except futures.BrokenExecutor:
        raise OSError("a worker process died. What had finished is saved, and `resume` goes on.") from None
    finally:
        pool.shutdown(kill_workers=True)
