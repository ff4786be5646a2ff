"""The files that jobs take along to other machines: this package, the user's modules and games' folders."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from sparring.core.errors import InputError
from sparring.core.io.files import is_shareable

ON_NODE = "SPARRING_ON_NODE"
"""Set on a cluster's nodes, whose working folder is the payload."""
MAX_MEGABYTES = 400
_FOLDERS = "game-folders"


def pack_payload(payload: Path, folders: Iterable[Path]) -> None:
    """Copies the files into `payload`. They include this package, so all nodes run the same version."""
    size = 0
    destinations = {path: Path(path.name) for path in _own_modules()}
    destinations |= {folder: _path_in_payload(folder) for folder in folders}
    for source, destination in destinations.items():
        for file in _files(source) if source.is_dir() else [source]:
            if (size := size + file.stat().st_size) > MAX_MEGABYTES * 2**20:
                raise InputError(
                    f"with {source}, over {MAX_MEGABYTES} MB would go to the cluster. "
                    "Give the game a folder of its own."
                )
            target = payload / destination / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)


def local_folder(folder: Path) -> Path:
    """Returns where a folder of the user's machine is on this one."""
    return _path_in_payload(folder).absolute() if ON_NODE in os.environ else folder


def _path_in_payload(folder: Path) -> Path:
    return Path(_FOLDERS, hashlib.sha256(folder.as_posix().encode(errors="replace")).hexdigest()[:16])


def _own_modules() -> Iterator[Path]:
    """Yields this package, and the modules imported from the working folder or from beside the script."""
    yield Path(__file__).parents[2]
    roots = {Path.cwd(), Path(sys.path[0]).absolute()}
    for name, module in list(sys.modules.items()):
        if "." not in name and name != "__main__" and (spec := getattr(module, "__spec__", None)):
            paths = map(Path, spec.submodule_search_locations or [spec.origin or ""])
            yield from (path for path in paths if path.is_absolute() and path.parent in roots)


def _files(folder: Path) -> Iterator[Path]:
    """Yields the files that a browser would be served, without runs and virtual environments."""
    inside = folder.resolve()
    for parent, children, names in os.walk(folder):
        children[:] = [
            name
            for name in children
            if not name.startswith((".", "__pycache__")) and not _is_excluded(Path(parent, name))
        ]
        for path in (Path(parent, name) for name in names):
            if path.is_file() and is_shareable(path, inside):
                yield path


def _is_excluded(folder: Path) -> bool:
    is_ours = folder.is_relative_to(Path(__file__).parents[2])  # the champion is a run
    return not is_ours and any((folder / name).exists() for name in ("run.json", "pyvenv.cfg"))
