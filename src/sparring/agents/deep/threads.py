"""Keeps PyTorch's threads from spinning while other processes need the cores.

OpenMP's threads spin as they wait for each other. That is fastest on a quiet machine, but beside one busy
process it costs three quarters of the speed. Using fewer threads then would change the order of sums, and so
the weights that a seed gives. Instead we rely on a documented rule of GNU OpenMP: its threads sleep rather
than spin while there are more of them than cores. So on a busy machine we start some that do nothing.
"""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor

import psutil
import torch

SECONDS_BETWEEN_CHECKS = 0.25
TOLERATED_CORES = 0.3
"""How much of the cores that PyTorch wants may go to other processes."""


class _LoadMonitor:
    def __init__(self) -> None:
        self._lock, self._release = threading.Lock(), threading.Event()
        self._release.set()
        self._checked_at, self._others_seconds = time.monotonic(), self._cpu_seconds_of_others()

    def check(self) -> None:
        if time.monotonic() < self._checked_at + SECONDS_BETWEEN_CHECKS or torch.get_num_threads() == 1:
            return
        with self._lock:
            now, others = time.monotonic(), self._cpu_seconds_of_others()
            taken = (others - self._others_seconds) / (now - self._checked_at)
            self._checked_at, self._others_seconds = now, others
            cores, threads = len(os.sched_getaffinity(0)), torch.get_num_threads()
            if taken < cores - threads + TOLERATED_CORES:
                self._release.set()
            elif self._release.is_set():
                self._release = threading.Event()
                for _ in range(cores // (threads - 1)):  # each adds `threads - 1` to OpenMP's count
                    threading.Thread(target=_hold_idle_team, args=[self._release], daemon=True).start()

    @staticmethod
    def _cpu_seconds_of_others() -> float:
        ours = os.sched_getaffinity(0)
        times = [each for core, each in enumerate(psutil.cpu_times(percpu=True)) if core in ours]
        return sum(each.user + each.nice + each.system for each in times) - time.process_time()


def _hold_idle_team(release: threading.Event) -> None:
    torch.ones(2**16 * torch.get_num_threads())  # large enough to start this thread's own OpenMP team
    release.wait()


# PyTorch uses GNU OpenMP on Linux alone.
adapt_to_load = _LoadMonitor().check if sys.platform == "linux" else lambda: None


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextlib.contextmanager
def single_threaded_workers() -> Iterator[Executor]:
    """Yields as many threads as PyTorch would use, in each of which it uses just one."""
    count = torch.get_num_threads()
    with one_thread(), ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(1,)) as workers:
        yield workers
