"""Builds a browser's launch configuration from a profile and its settings."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from sparring.bridges.browser.chromium import find_chromium
from sparring.bridges.browser.keyboard import KEYBOARD, read_control
from sparring.bridges.browser.profile import KeyPath, ProfileFile, Reading
from sparring.bridges.browser.settings import PageSettings
from sparring.bridges.browser.tabs import Launch
from sparring.core.errors import InputError
from sparring.core.io.job_payload import local_folder

DRAWS_NO_PIXELS, DRAWS_ALL = 1, 2
"""As in painting.js."""
_OWNER_CALL = re.compile(r"sparring\.owner\(\W+([\w$]+)")


class PlayOptions(NamedTuple):
    """How a game is played, and what is read from it."""

    decision_ms: int
    taps: bool
    numbers: bool
    pixels: tuple[int, int] | None
    """The width and height of pixel observations."""
    is_rendered: bool = False
    shares_numbers: bool = False
    """Whether one list of numbers serves both seats."""
    settles_after_reset: bool = True
    """False where an episode must begin at the very moment of its reset."""
    is_tested: bool = False
    """Whether it is played in trials, which look at everything that the page shows."""
    is_drafted: bool = False
    """Whether the profile is our own guess, so that a reading that fails only ends its episode."""


def plan_launch(file: ProfileFile, settings: PageSettings, options: PlayOptions) -> Launch:
    setup = json.dumps(page_setup(file, options, settings.visible))
    return Launch(find_chromium(settings.chromium), _folder(file, settings), setup, file.text)


def page_setup(file: ProfileFile, options: PlayOptions, is_visible: bool = False) -> dict[str, Any]:
    """Returns the profile in the form that the scripts of `page/` read."""
    profile, observation = file.profile, file.profile.observation
    is_watched = options.is_rendered or is_visible
    seat_readings = [reading for seat in profile.seat for reading in (seat.score, seat.won)]
    readings = list(filter(None, [profile.ready, profile.over, *seat_readings]))
    # A trial says for itself whether it needs the picture.
    is_painted = (profile.draw and not options.is_tested) or is_watched
    needs_pixels = is_painted or options.pixels or any(reading.bar for reading in readings)
    needed = max(file.needed_drawing, DRAWS_NO_PIXELS * options.is_tested)
    view, pointer = screen_view(file)["selector"], profile.pointer
    seats: list[dict[str, Any]] = [
        {
            "controls": [read_control(name, view) | {"place": ["seat", index, "keys"]} for name in seat.keys],
            "score": _reading(seat.score, ["seat", index, "score"]),
            "won": _reading(seat.won, ["seat", index, "won"]),
        }
        for index, seat in enumerate(profile.seat)
    ]
    size = options.pixels
    return {
        **{name: _code(getattr(profile, name), [name]) for name in ("before", "start", "reset", "position")},
        **{name: _reading(getattr(profile, name), [name]) for name in ("ready", "over")},
        "rules": [
            {"name": name, "js": js, "place": ["rules", name.lower()]} for name, js in profile.rules.items()
        ],
        "seats": seats,
        "key_lists": profile.key_lists,
        "keyboard": KEYBOARD,
        "pointer": pointer
        and pointer.model_dump() | {"choices": list(profile.choices), "place": ["pointer"]},
        "has_touch": (pointer and pointer.touch) or any(each.get("touch") for each in seats[0]["controls"]),
        "owned_names": sorted(set(_OWNER_CALL.findall(file.text))),
        "window": profile.window,
        "webgl": profile.webgl,
        "settle_ms": profile.settle_ms,
        "settles_after_reset": options.settles_after_reset,
        "decision_ms": options.decision_ms,
        "tap_ms": profile.tap_ms if options.taps else None,
        "numbers": _code(observation.numbers, ["observation", "numbers"]) if options.numbers else None,
        "shares_numbers": options.shares_numbers,
        "pixels": pixels_view(file) | {"width": size[0], "height": size[1]} if size else None,
        "draws": DRAWS_ALL if needs_pixels else needed,
        "follows_text": options.is_tested or any(reading.canvas for reading in readings),
        "is_watched": is_watched or bool(options.pixels),
        # Chromium does not paint a hidden page, but nor does it load its sounds or tell it of sizes.
        # A page that turns out to need any of that asks for it: see painting.js.
        "is_hidden": not (is_painted or needed),
        "is_visible": is_visible,
        "is_paced": is_visible and not options.is_rendered,
        "is_tested": options.is_tested,
        "is_drafted": options.is_drafted,
    }


def pixels_view(file: ProfileFile) -> dict[str, Any]:
    return {"selector": file.profile.observation.pixels or "body", "place": ["observation", "pixels"]}


def screen_view(file: ProfileFile) -> dict[str, Any]:
    """Returns the element that is rendered for people to watch."""
    return {"selector": file.profile.view, "place": ["view"]} if file.profile.view else pixels_view(file)


def _folder(file: ProfileFile, settings: PageSettings) -> Path | None:
    profile = file.profile
    if profile.url and not settings.folder:
        return None
    install_hint = f" {profile.install}" if profile.install else ""
    if settings.folder is None and profile.folder and not profile.install:
        raise file.fault(
            ["folder"], f"there is no {profile.folder} beside the profile. Mend it, or use --set folder=DIR"
        )
    if settings.folder is None:
        raise InputError(f"say where the game's files are, with --set folder=DIR.{install_hint}")
    folder, page = local_folder(Path(settings.folder)), profile.page.partition("?")[0].partition("#")[0]
    if not folder.is_dir():
        raise InputError(
            f"the game's folder {folder} does not exist. Name another with --set folder=DIR.{install_hint}"
        )
    if not (folder / page).is_file():
        raise file.fault(["page"], f"{folder} has no {page}.{install_hint}")
    return folder


def _code(js: str | None, place: KeyPath) -> dict[str, Any] | None:
    return {"js": js, "place": place} if js else None


def _reading(reading: Reading | None, place: KeyPath) -> dict[str, Any] | None:
    if reading is None:
        return None
    return reading.model_dump() | {"place": place, "colour": list(bytes.fromhex((reading.colour or "#")[1:]))}
