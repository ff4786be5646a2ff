"""Compiled code on disk, in place of Numba's own cache.

That one misses a change to a function inlined from another file, wants to write beside our source, and
imports all of Numba's compiler and part of SciPy before each first load, which takes most of a second.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize

from sparring.core.io.files import cache_folder


class CodeCache(caching.NullCache):  # type: ignore[misc]
    """Keeps a file for each function and signature, in the user's own folder, which no run can name."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            saved = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        if saved != _with_checksum(saved[4:]) or len(saved) <= 4:  # damaged machine code must never run
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(saved[4:]))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds the address of a large array in this process
            return
        path = self._path(signature, result.codegen)
        with contextlib.suppress(OSError):  # without a cache we are only slower
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(_with_checksum(serialize.dumps(result._reduce())))
            Path(file.name).replace(path)

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = repr((signature, codegen.magic_tuple(), numba.__version__, sys.version))
        return code_folder() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}"


def _with_checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4) + content


@functools.cache
def code_folder() -> Path:
    """Returns the cache's folder, named by a hash of every source file that holds compiled code."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[2].rglob("*.py")):
        source = path.read_bytes()
        if (
            b"core.jit" in source
            or path.name in ("compiled.py", "random.py")
            or path.parent.name == "compiled"
        ):
            digest.update(source)
    return cache_folder() / digest.hexdigest()[:16]
