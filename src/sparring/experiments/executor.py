"""Runs independent jobs on every core."""

import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from typing import Self, TypeVar

from sparring.core.processes import ONE_THREAD, serve_parent

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_POLL_SECONDS = 0.1


class Executor:
    """Workers that last for a `with` block.

    Threads suit work that releases the GIL. It gets an event, and should give up soon after that is set.
    Processes suit any work, and are killed instead.
    """

    def __init__(self, workers: int, in_threads: bool = False) -> None:
        self._workers, self._abandoned = workers, threading.Event() if in_threads else None
        if in_threads:
            self._pool = futures.ThreadPoolExecutor(workers)
        else:
            import loky  # it starts fresh interpreters as `spawn` does, but can send classes from a notebook

            self._pool = loky.ProcessPoolExecutor(
                workers, initializer=serve_parent, initargs=(os.getpid(),), env=ONE_THREAD
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._abandoned is None:
            self._pool.shutdown(kill_workers=True)  # type: ignore[call-arg]
        else:
            self._abandoned.set()
            self._pool.shutdown(cancel_futures=True)

    def run(
        self,
        work: Callable[[_Job, threading.Event | None], _Result],
        jobs: Iterable[_Job],
        stop: threading.Event,
    ) -> Iterator[list[_Result]]:
        """Yields the newly finished results several times a second, until all are done or `stop` is set."""
        waiting = iter(jobs)
        running: set[futures.Future[_Result]] = set()
        try:
            while not stop.is_set():
                fresh = itertools.islice(waiting, 8 * self._workers - len(running))
                running |= {self._pool.submit(work, job, self._abandoned) for job in fresh}
                if not running:
                    return
                done, running = futures.wait(running, _POLL_SECONDS, futures.FIRST_COMPLETED)
                yield [future.result() for future in done]
        except futures.BrokenExecutor:
            raise OSError(
                "a worker process died. What had finished is saved, and `resume` goes on."
            ) from None
