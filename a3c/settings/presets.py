"""What a TARGET stands for: a preset, a settings file, or just an environment."""

from importlib.resources import files
from typing import Any

from a3c.settings.files import read_settings
from a3c.settings.training import overlay
from a3c.storage import Location

_FOLDER = Location.of(str(files("a3c") / "configs"))


def preset_names() -> list[str]:
    return [name.removesuffix(".yaml") for name in _FOLDER.names() if name.endswith(".yaml")]


def is_preset(target: str) -> bool:
    return target.lower() in preset_names()


def is_settings_file(target: str) -> bool:
    return target.lower().endswith((".yaml", ".yml"))


def settings_of(target: str) -> dict[str, Any]:
    if is_preset(target):
        return read_settings(_FOLDER / f"{target.lower()}.yaml")
    if is_settings_file(target):
        return overlay({}, read_settings(Location.of(target)))
    return {"target": target}
