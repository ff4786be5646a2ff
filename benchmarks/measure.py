"""Measures the time and memory of whole processes."""

import contextlib
import json
import sys
import tempfile
import time
from typing import Any, NamedTuple

import psutil


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    @property
    def result(self) -> dict[str, Any]:
        return json.loads(self.output.splitlines()[-1])


def run_command(*arguments: object) -> Measured:
    return run_python("-m", "sparring", *arguments)


def run_python(*arguments: object) -> Measured:
    """Runs Python in a scratch folder. Memory is the peak resident size, child processes included."""
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile("w+") as output,
        tempfile.TemporaryFile("w+") as errors,
    ):
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, *map(str, arguments)], cwd=folder, stdout=output, stderr=errors
        )
        while True:
            try:
                with contextlib.suppress(psutil.NoSuchProcess):
                    family = process, *process.children(recursive=True)
                    peak = max(peak, sum(each.memory_info().rss for each in family))
                status = process.wait(timeout=0.05)
                break
            except psutil.TimeoutExpired:
                continue
        seconds = time.perf_counter() - began
        output.seek(0), errors.seek(0)
        if status:
            raise SystemExit(f"{' '.join(map(str, arguments))} failed:\n{errors.read()}")
        return Measured(seconds, peak / 2**20, output.read())
