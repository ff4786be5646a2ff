"""Reading users' text files, and writing files whole or not at all."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path

from sparring.core.errors import InputError

PARTIAL = ".partial"


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("SPARRING_CACHE") or platformdirs.user_cache_dir("sparring"))


def read_text(path: str | Path, megabytes: int) -> str:
    try:
        if Path(path).stat().st_size > megabytes * 2**20:
            raise InputError(f"{path} is larger than {megabytes} MB, the limit for such a file.")
        return as_text(Path(path).read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None


def as_text(content: bytes, source: str) -> str:
    if b"\0" in content:
        raise InputError(f"{source} is not UTF-8 text. From a spreadsheet, save it as CSV UTF-8.")
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace").read()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to write, which takes the place of `path` once it is whole and on disk."""
    partial = path.with_name(path.name + PARTIAL)
    partial.unlink(missing_ok=True)  # in a folder from elsewhere it could be a link
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def is_shareable(path: Path, folder: Path) -> bool:
    """Whether a game's file may leave its resolved `folder`: no dot file, and no link that leads out."""
    path = path.resolve()
    return path.is_relative_to(folder) and not any(part[0] == "." for part in path.relative_to(folder).parts)


def new_file(path: str | Path, overwrite: bool) -> Path:
    """Makes ready to write a file that the user named."""
    path = Path(path).expanduser()
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass --overwrite.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
