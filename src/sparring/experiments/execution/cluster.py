"""The executor's jobs on a Ray cluster. Ray runs the jobs of a lost node again on the others."""

import logging
import pickle
import socket
import tempfile
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from sparring.api.factory import GameFactory
from sparring.core.errors import InputError
from sparring.core.io.job_payload import ON_NODE, pack_payload
from sparring.core.processes import ONE_THREAD
from sparring.core.settings import Settings

CONNECT_SECONDS, CHECK_SECONDS = 5, 10


class Cluster:
    """A Ray cluster. Its address is checked at once, and it is joined once the jobs' files are known."""

    def __init__(self, address: str) -> None:
        _require_reachable(address)
        try:
            import ray
        except ImportError:
            raise InputError('--cluster needs Ray. In a clone, run: pip install ".[ray]"') from None
        if ray.is_initialized():
            raise InputError("this process has already joined a Ray cluster. Call ray.shutdown() first.")
        self._ray, self._address = ray, address
        self._folders: set[Path] = set()
        self._task: Any = None
        self._next_check = 0.0

    def register_files(self, factory: GameFactory, settings: Settings) -> None:
        factory.make(settings, training=True).close()  # which imports the modules that it needs
        self._folders.update(settings.folders())

    def count_cores(self) -> int:
        self._join()
        return max(1, int(self._ray.cluster_resources().get("CPU", 0)))

    def submit(self, work: Callable[..., Any], job: object) -> Future[Any]:
        import cloudpickle

        self._join()
        result: Future[Any] = Future()

        def set_outcome(sent: Future[bytes]) -> None:
            try:
                value = pickle.loads(sent.result())
            except Exception as error:  # Ray's own, once it has given up trying again
                value = OSError(f"the cluster could not run a job. What had finished is saved.\n{error}")
            if isinstance(value, Exception):
                result.set_exception(value)
            else:
                result.set_result(value)

        # As bytes, because Ray would hand over arrays that cannot be written to.
        reference = self._task.remote(cloudpickle.dumps((work, job)))
        reference.future().add_done_callback(lambda sent, kept=reference: set_outcome(sent))
        return result

    def require_alive(self) -> None:
        """Raises if the cluster has no cores, since Ray would let jobs wait for a node for ever."""
        if time.monotonic() > self._next_check:
            self._next_check = time.monotonic() + CHECK_SECONDS
            if not self._ray.cluster_resources().get("CPU"):
                raise OSError(f"the cluster at {self._address} has no cores. Once it has, `resume` goes on.")

    def leave(self) -> None:
        """Disconnects, which makes Ray end the jobs that are under way."""
        self._ray.shutdown()
        self._task = None

    def _join(self) -> None:
        if self._task is not None:
            return
        with tempfile.TemporaryDirectory() as payload:
            pack_payload(Path(payload), self._folders)
            try:
                self._ray.init(
                    self._address,
                    runtime_env={"working_dir": payload, "env_vars": ONE_THREAD | {ON_NODE: "1"}},
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
            except (ConnectionError, RuntimeError, ValueError, self._ray.exceptions.RayError) as error:
                raise InputError(f"cannot join the cluster at {self._address}: {error}") from None
        self.require_alive()
        self._task = self._ray.remote(num_cpus=1)(_run_job)


def _run_job(packed: bytes) -> bytes:
    """Runs a pickled job. An error is returned, since Ray would put its traceback into the message."""
    try:
        work, job = pickle.loads(packed)
        return pickle.dumps(work(job, None))
    except Exception as error:
        error.add_note(f"On a node:\n{traceback.format_exc()}")
        return pickle.dumps(error)


def _require_reachable(address: str) -> None:
    """Raises unless the address accepts a connection. Ray itself would retry for many minutes."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise InputError(
            f"--cluster takes the head node's HOST:PORT, such as 10.0.0.1:6379, not {address!r}."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"no cluster answers at {address}: {error}. Start one with `ray start`.") from None
