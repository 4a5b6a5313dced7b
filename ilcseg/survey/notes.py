"""What `init` is asked, and what it finds and decides."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ilcseg.config.data import DataConfig
from ilcseg.methods import config_from_dict


@dataclass(frozen=True)
class Request:
    """Which labels to read, and how."""

    images: Path
    masks: Path
    #: Keys of the `data` section that the user chose. Their paths start from the current folder.
    given: dict[str, Any] = field(default_factory=dict)
    #: Values, colours, names or the word "unpainted", as typed.
    ignore: Sequence[str] = ()

    def keys(self, *names: str) -> dict[str, Any]:
        """Those of these keys that were given, with absolute paths."""
        chosen = {name: self.given[name] for name in names if name in self.given}
        return {k: v.resolve() if isinstance(v, Path) else v for k, v in chosen.items()}


@dataclass(frozen=True)
class Output:
    """The config to write."""

    path: Path
    preset: str | None = None
    #: A number of pixels, or "native".
    working_size: str | None = None
    overwrite: bool = False


@dataclass(frozen=True)
class Decision:
    section: str
    reason: str
    keys: dict[str, Any]


@dataclass
class Notes:
    """Each decision is both printed and written, as a comment above its keys."""

    lines: list[str] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)

    def tell(self, line: str) -> None:
        self.lines.append(line)

    def decide(self, reason: str, section: str = "data", /, **keys: Any) -> None:
        self.tell(reason)
        self.decisions.append(Decision(section, reason, keys))

    def section(self, name: str) -> dict[str, Any]:
        return {k: v for d in self.decisions if d.section == name for k, v in d.keys.items()}

    def data(self, **more: Any) -> DataConfig:
        """The `data` section as decided so far."""
        return config_from_dict(
            {"data": {"layout": "folders", **self.section("data"), **more}}
        ).data


def some(items: Sequence[object], limit: int = 10) -> str:
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(map(str, items[:limit])) + more
