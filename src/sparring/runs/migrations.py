"""Upgrades what earlier formats stored, as it is read. No file is rewritten."""

from typing import Any

from sparring.wrappers.base import WrapperSettings


def upgrade_plan(fields: dict[str, Any]) -> dict[str, Any]:
    """Upgrades the contents of a `run.json`."""
    if fields.get("format") != 1:
        return fields
    fields = _upgrade_setups(fields) | {"format": 2}
    if fields.get("kind") == "fight-study":
        fields["agent_settings"] = {
            name: _upgrade_deep(each) for name, each in fields["agent_settings"].items()
        }
    if fields.get("game", {}).get("name") == "loop":  # its wins were a guess
        fields["setup"]["spec"]["can_win"] = False
    return fields


def upgrade_array_name(name: str, version: int) -> str:
    """Returns the present name of an array in a checkpoint of that format."""
    return name.removesuffix("fresh") + "episode_start" if version == 1 and name.endswith(".fresh") else name


def _upgrade_deep(settings: dict[str, Any]) -> dict[str, Any]:
    exploration = {"novelty": 0.0} if "entropy" in settings else {}
    return (
        {"network": None, "fused": True, "critic": "shared", "board_filters": 0, "precision": "float32"}
        | exploration
        | settings
    )


def _upgrade_python_game(settings: dict[str, Any], spec: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had flat observations alone, and no teams."""
    teams = ",".join(map(str, range(spec.get("seats", 1))))
    return (
        settings | {"observation": "flat", "teams": teams} | ({"vector": False} if "twin" in settings else {})
    )


def _upgrade_setups(value: Any) -> Any:
    """Replaces each setup's action count by a space, and moves seating and shaping out of its agent."""
    if isinstance(value, list):
        return [_upgrade_setups(each) for each in value]
    if not isinstance(value, dict):
        return value
    if not {"agent", "agent_settings", "spec"} <= value.keys():
        return {key: _upgrade_setups(each) for key, each in value.items()}
    spec, settings = dict(value["spec"]), value["agent_settings"]
    start = spec.pop("first_action", 0)
    spec["actions"] = {"counts": [spec["actions"]], "starts": [start] if start else []}
    own = {key: each for key, each in settings.items() if not WrapperSettings.takes(key)}
    if "hidden" in own:
        own = _upgrade_deep(own)
    elif value["agent"] in ("double-q", "q-lambda"):
        own = {"optimistic": False} | own
    game = value["game_settings"]
    return value | {
        "game_settings": _upgrade_python_game(game, spec) if "env" in game else game,
        "spec": spec,
        "agent_settings": own,
        "wrapper_settings": WrapperSettings.read(settings).plain(),
    }
