"""Reads the class names that CVAT and LabelMe leave beside their masks."""

from dataclasses import dataclass
from pathlib import Path

from ilcseg.datasets.pairing import LABELME_NAMES
from ilcseg.errors import InputError
from ilcseg.io.labelme import IGNORE, class_name
from ilcseg.io.legend import pack
from ilcseg.io.listing import find_files, read_list, read_start

_CVAT = "labelmap.txt"
_LISTS = (LABELME_NAMES, "class_names.txt")


@dataclass(frozen=True)
class NameList:
    path: Path
    #: In the order of their values, from 0.
    names: tuple[str, ...]
    #: Their packed colours, if the file gives any.
    colours: tuple[int, ...] = ()


def find_names(masks: Path) -> NameList | None:
    """Looks among the masks, and then in the folder above them."""
    texts = find_files(masks, {".txt"})[0]
    above = [path for name in (_CVAT, *_LISTS) if (path := masks.parent / name).is_file()]
    for paths in (texts, above):
        if found := [_read_labelmap(path) for path in paths if path.name == _CVAT] or [
            NameList(path, tuple(class_name(line) for line in read_list(path) if line != IGNORE))
            for path in paths
            if path.name.endswith(_LISTS) or read_start(path).startswith(b"_background_")
        ]:
            return _agreed(found)
    return None


def _agreed(lists: list[NameList]) -> NameList:
    longest = max(lists, key=lambda found: len(found.names))
    for other in lists:
        for value, (name, expected) in enumerate(zip(other.names, longest.names, strict=False)):
            if name != expected or other.colours[value:][:1] != longest.colours[value:][:1]:
                raise InputError(
                    f"{other.path}: class {value} ({name!r}) disagrees with {longest.path} "
                    f"({expected!r}), as LabelMe's exports do; use its JSON files instead"
                )
    return longest


def _read_labelmap(path: Path) -> NameList:
    names, colours = [], []
    for line in read_list(path):
        try:
            name, colour = line.rsplit(":", 3)[:2]
            red, green, blue = map(int, colour.split(","))
            code = pack((red, green, blue))
        except ValueError:
            raise InputError(f"{path}: {line!r} is not like `name:255,0,0::`; correct it") from None
        if code in colours or name.strip() in names:
            raise InputError(f"{path}: {line!r} repeats a name or colour; give each class its own")
        names.append(name.strip())
        colours.append(code)
    return NameList(path, tuple(names), tuple(colours))
