"""JSON files with a checksum, so that one that has been altered is not believed."""

import json
import zlib
from pathlib import Path
from typing import Any

from sparring.core.errors import InputError
from sparring.core.io.files import read_text, write_text

FORMAT = 2


def write_checked_json(path: Path, fields: dict[str, Any], indent: int | None = 1) -> None:
    write_text(path, json.dumps({**fields, "checksum": _checksum(fields)}, indent=indent, default=str) + "\n")


def read_checked_json(path: Path, megabytes: int, may_be_open: bool = False) -> dict[str, Any]:
    """A file that people may write by hand `may_be_open`, and have no checksum."""
    try:
        fields = json.loads(text := read_text(path, megabytes))
        checksum = fields.pop("checksum", None) if isinstance(fields, dict) else None
        is_whole = checksum == _checksum(fields)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}.") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path} is damaged: it holds {text.strip()[:20]!r}, not a table.")
    if isinstance(version := fields.get("format"), int) and version > FORMAT:
        raise InputError(f"{path} has format {version}, but this version reads {FORMAT}. Upgrade sparring.")
    if not (is_whole or (may_be_open and checksum is None)):
        advice = " If you changed it on purpose, delete its checksum." * may_be_open
        raise InputError(f"{path} is damaged: it has been altered.{advice}")
    return fields


def _checksum(fields: object) -> int:
    return zlib.crc32(json.dumps(fields, sort_keys=True, default=str).encode())
