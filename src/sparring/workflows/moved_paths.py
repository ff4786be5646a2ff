"""A browser game's folder, or the browser, is not where it was when a run began."""

from collections.abc import Mapping
from typing import Any

from sparring.bridges.browser.settings import PageSettings, trust
from sparring.runs.folder import Folder
from sparring.runs.plans import parse_plan

PLACES = ("folder", "chromium")


def store_places(folder: Folder, settings: Mapping[str, Any]) -> None:
    """Writes the places that the user has named into the folder's plan, and into its rival's."""
    places = PageSettings.read(settings).model_dump(include=set(PLACES) & settings.keys())

    def moved(fields: Any) -> Any:
        if isinstance(fields, list):
            return [moved(each) for each in fields]
        if not isinstance(fields, dict):
            return fields
        return {
            key: value | places if key == "game_settings" and "folder" in value else moved(value)
            for key, value in fields.items()
        }

    with folder.held():
        for each in (folder, folder.rival):
            if each.plan_file.exists():
                each.write_plan(parse_plan(moved(each.read_plan().model_dump(mode="json"))))
    for place in filter(None, places.values()):
        trust(place)
