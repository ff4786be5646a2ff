"""Timing whole commands."""

import contextlib
import json
import subprocess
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
        return json.loads(self.output)


def run_command(*arguments: str) -> Measured:
    """Runs `sparring` in a scratch folder. Memory is the peak resident size, workers included."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, "-m", "sparring", *arguments],
            cwd=folder,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        while True:
            try:
                with contextlib.suppress(psutil.NoSuchProcess):
                    peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
                status = process.wait(timeout=0.05)
                break
            except psutil.TimeoutExpired:
                continue
        seconds = time.perf_counter() - began
        if status:
            raise SystemExit(f"sparring {' '.join(arguments)} failed")
        output.seek(0)
        return Measured(seconds, peak / 2**20, output.read())
