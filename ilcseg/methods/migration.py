"""Brings the config in an artifact of an earlier format up to date."""

from typing import Any

# Format 1 gave `fast` and `ilc` one schema, so each stored the keys of the other too.
_UNREAD_IN_FORMAT_1: dict[str, dict[str, tuple[str, ...]]] = {
    "fast": {"classifier": ("solver", "positive_weight", "memory"), "regions": ("bandwidth",)},
    "ilc": {"classifier": ("hidden",), "regions": ("smoothing",)},
}


def migrate(values: dict[str, Any], version: int) -> dict[str, Any]:
    if version > 1 or values["preset"] == "scenes":
        return values
    # The loss tells the method, since either preset could be given the other's values.
    preset = "fast" if values["classifier"]["loss"] == "joint" else "ilc"
    migrated: dict[str, Any] = {**values, "preset": preset}
    for section, unread in _UNREAD_IN_FORMAT_1[preset].items():
        migrated[section] = {k: v for k, v in values[section].items() if k not in (*unread, "loss")}
    if preset == "fast":
        del migrated["cascade"]
    return migrated
