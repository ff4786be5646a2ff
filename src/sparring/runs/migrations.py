"""Upgrades what earlier formats stored, as it is read. No file is rewritten."""

from typing import Any

from sparring.wrappers.base import WrapperSettings


def upgrade_plan(fields: dict[str, Any]) -> dict[str, Any]:
    """Upgrades the contents of a `run.json`."""
    if fields.get("format") != 1:
        return fields
    fields = _upgrade_setups(fields) | {"format": 2}
    if fields.get("kind") == "fight-study":
        fields["agent_settings"] = {name: _NEW_DEEP | each for name, each in fields["agent_settings"].items()}
    if fields.get("game", {}).get("name") == "loop":  # its wins were a guess
        fields["setup"]["spec"]["can_win"] = False
    return fields


def upgrade_array_name(name: str, version: int) -> str:
    """Returns the present name of an array in a checkpoint of that format."""
    return name.removesuffix("fresh") + "episode_start" if version == 1 and name.endswith(".fresh") else name


_NEW_DEEP = {"network": None, "fused": True}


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
        own = _NEW_DEEP | own
    elif value["agent"] in ("double-q", "q-lambda"):
        own = {"optimistic": False} | own
    return value | {
        "spec": spec,
        "agent_settings": own,
        "wrapper_settings": WrapperSettings.read(settings).plain(),
    }
