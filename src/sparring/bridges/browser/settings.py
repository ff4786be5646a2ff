"""The settings of browser games, and the record of which profiles and programs the user trusts."""

import contextlib
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from sparring.core.io.files import cache_folder
from sparring.core.settings import Settings

_KNOWN = "known:"


class PageSettings(Settings):
    folder: str | None = None
    chromium: str | None = None
    visible: bool = False
    """Shows the first copy in a window, and plays in real time."""
    patience: float = Field(10, gt=0, le=3600)
    """Seconds without an answer, after which a page counts as hung."""

    @field_validator("folder")
    @classmethod
    def _make_absolute(cls, folder: str | None) -> str | None:
        if folder and (known := re.fullmatch(f"{_KNOWN}([0-9a-f]{{64}})", folder)):
            marker = cache_folder() / "trusted" / known[1]
            return (marker.read_text(encoding="utf-8") or None) if marker.is_file() else None
        return folder and str(Path(folder).expanduser().absolute())

    def code(self) -> dict[str, str]:
        named = {"folder": self.folder, "chromium": self.chromium}
        return super().code() | {key: name for key, name in named.items() if name and not is_trusted(name)}

    def accept_moved(self, keys: Iterable[str]) -> dict[str, Any]:
        paths = self.model_dump(include={"folder", "chromium"} & set(keys))
        for path in filter(None, paths.values()):
            trust(path)
        return paths

    def folders(self) -> list[Path]:
        return [Path(self.folder)] if self.folder else []


class BrowserSettings(PageSettings):
    """The settings of a profile's game. Where one is None, the profile decides."""

    observation: Literal["state", "pixels"] | None = None
    width: int | None = Field(None, ge=16, le=2048)
    height: int | None = Field(None, ge=16, le=2048)
    decision_ms: int | None = Field(None, ge=1, le=60_000)
    max_steps: int | None = Field(None, ge=1, le=10**6)


def trust(named: str) -> None:
    """Remembers a profile, folder or program that the user has run, so that a stored run may name it too."""
    with contextlib.suppress(OSError):  # then it has to be named each time
        _marker_file(named).parent.mkdir(parents=True, exist_ok=True)
        if not _marker_file(named).exists() or not _marker_file(named).stat().st_size:
            _marker_file(named).write_text(named, encoding="utf-8", errors="replace")


def known_folder(folder: str) -> str:
    """Returns a value for the setting `folder` that means a trusted folder here, and gives away no path."""
    return _KNOWN + _marker_file(folder).name


def is_trusted(named: str) -> bool:
    return _marker_file(named).exists()


def _marker_file(named: str) -> Path:
    return cache_folder() / "trusted" / hashlib.sha256(named.encode(errors="replace")).hexdigest()
