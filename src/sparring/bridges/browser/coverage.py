"""Gathers Chromium's reports of which code has run, over many loads of a page."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from sparring.api.trials import FileCoverage, Function
from sparring.core.arrays import Array

_INLINE_SCRIPT = re.compile(r"<script\b[^>]*>(.*?)</script", re.DOTALL | re.IGNORECASE)


@dataclass
class _Script:
    has_run: Array
    """[character]."""
    functions: dict[int, str] = field(default_factory=dict)
    """The name of each function that has been reported, by where it starts."""
    called: set[int] = field(default_factory=set)


class Coverage:
    """Several browsers may add to one. A page can hold many scripts, so each is known by its length too."""

    def __init__(self) -> None:
        self._scripts: dict[tuple[str, int], _Script] = {}
        self._sources: dict[str, str] = {}
        self._lock = threading.Lock()

    def add(
        self, reports: Sequence[Mapping[str, Any]], lengths: dict[str, int], read: Callable[[str], str]
    ) -> bool:
        """Adds a result of `Profiler.takePreciseCoverage`, and returns whether any of the code is new.

        `lengths` is the caller's record of its browser's scripts. `read` gives the text at an address.
        """
        is_new = False
        for report in reports:
            path = unquote(urlsplit(report["url"]).path).lstrip("/")
            if not report["url"].startswith("http") or path == "sparring-top":
                continue
            # A script's first report begins with its top level, which spans it.
            length = lengths.setdefault(report["scriptId"], report["functions"][0]["ranges"][0]["endOffset"])
            if path not in self._sources:
                self._sources[path] = read(report["url"])
            has_run = np.zeros(length, np.bool_)
            with self._lock:
                script = self._scripts.setdefault((path, length), _Script(has_run.copy()))
                for function in report["functions"]:
                    ranges = function["ranges"]
                    script.functions[ranges[0]["startOffset"]] = function["functionName"]
                    if any(each["count"] for each in ranges):
                        script.called.add(ranges[0]["startOffset"])
                    for each in ranges:  # an inner range comes after the one around it
                        has_run[each["startOffset"] : each["endOffset"]] = each["count"] > 0
                is_new |= bool((has_run > script.has_run).any())
                script.has_run |= has_run
        return is_new

    def files(self) -> list[FileCoverage]:
        totals: dict[str, Array] = {}
        for (path, length), script in sorted(self._scripts.items()):
            totals[path] = totals.get(path, 0) + np.array([length, script.has_run.sum()])
        return [FileCoverage(path or "the page", *each.tolist()) for path, each in totals.items()]

    def never_run(self) -> Iterator[Function]:
        """Yields the functions that were never called, without those inside them."""
        for (path, length), script in sorted(self._scripts.items()):
            text = _as_code_units(self._sources[path])
            if len(text) != length:  # the page's parser gives every line the same ending
                text = text.replace("\r\n", "\n")
            inline = (found.start(1) for found in _INLINE_SCRIPT.finditer(text) if len(found[1]) == length)
            offset, line, counted = 0 if len(text) == length else next(inline, 0), 1, 0
            for start in sorted(script.functions.keys() - script.called):
                line, counted = line + text.count("\n", counted, offset + start), offset + start
                beginning = " ".join(text[counted : counted + 40].split())
                yield Function(path or "the page", line, script.functions[start] or f"{beginning} ...")


def _as_code_units(text: str) -> str:
    """Returns text with as many characters as JavaScript counts in it."""
    return re.sub("[\U00010000-\U0010ffff]", "??", text)
