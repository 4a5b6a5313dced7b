"""Reads the class names that labelling tools leave beside their labels."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from ilcseg.config.parsing import parse_file
from ilcseg.datasets.labels.protocol import IGNORE, class_name
from ilcseg.datasets.pairing import LABELME_NAMES
from ilcseg.errors import InputError
from ilcseg.io.legend import is_background, pack
from ilcseg.io.listing import find_files, read_lines, read_start

YAML = (".yaml", ".yml")
_CVAT = "labelmap.txt"
_ROBOFLOW = "_classes.csv"
_LISTS = (LABELME_NAMES, "class_names.txt")


@dataclass(frozen=True)
class NameList:
    path: Path
    names: tuple[str, ...]
    #: Their packed colours, if the file gives any.
    colours: tuple[int, ...] = ()
    #: Their values, if the file gives any. Otherwise they count from 0.
    values: tuple[int, ...] = ()


def find_names(masks: Path) -> NameList | None:
    """Looks among the masks, and then in the folder above them."""
    texts = find_files(masks, {".txt", ".csv"})[0] if masks.is_dir() else []
    above = [p for name in (_CVAT, _ROBOFLOW, *_LISTS) if (p := masks.parent / name).is_file()]
    for paths in (texts, above):
        found = [_read_labelmap(path) for path in paths if path.name == _CVAT]
        found = found or [_read_roboflow(path) for path in paths if path.name.lower() == _ROBOFLOW]
        found = found or [
            NameList(path, _read_names(path))
            for path in paths
            if path.name.endswith(_LISTS) or read_start(path).startswith(b"_background_")
        ]
        if found:
            return _agreed(found)
    return None


def _read_names(path: Path) -> tuple[str, ...]:
    """A name on each line, such as `#1 grade`. Only the lines above the first may be comments."""
    names: list[str] = []
    for line in read_lines(path):
        if is_background(class_name(line)) and all(name.startswith("#") for name in names):
            names.clear()
        if not re.match(r"#(\s|#|$)", line):
            names += [class_name(line)] * (line != IGNORE)
        elif names:
            raise InputError(
                f"{path}: {line!r} may be a comment or a class; remove it, or the space after its #"
            )
    return tuple(names)


def _read_roboflow(path: Path) -> NameList:
    """Rows of a value and a name, under a header."""
    rows = []
    for line in read_lines(path):
        if number := re.match(r'"?(\d{1,5})"?\s*([,;\t])', line):
            cells = next(csv.reader([line], delimiter=number[2], skipinitialspace=True))
            rows.append((int(number[1]), class_name(cells[1])))
        elif rows and line.strip(',;"\t '):
            raise InputError(f"{path}: {line!r} is not like `1, leaf`; correct it")
    names = dict(sorted(rows))
    if not rows or not all(names.values()) or len(names) < len(rows):
        raise InputError(f"{path}: needs one row like `1, leaf` for each value; correct it")
    return NameList(path, tuple(names.values()), values=tuple(names))


def find_yolo_names(labels: Path) -> NameList | None:
    """From the file given, or one in the labels' folder, its labels/, or the two above it."""
    if labels.suffix.lower() in YAML:
        return _read_yaml(labels)
    for folder in (labels, labels / "labels", *labels.parents[:2]):
        for path in _yamls(folder):
            if re.search(rb"(?m)^(\xef\xbb\xbf)?names *:", read_start(path)):
                return _read_yaml(path)
        for path in (folder / "classes.txt", folder / "obj.names"):
            if path.is_file():
                return NameList(path, _read_names(path))
    return None


def _yamls(folder: Path) -> list[Path]:
    paths = (path for path in folder.glob("*.y*ml") if path.is_file())
    return sorted(paths, key=lambda path: (path.stem != "data", path))


def _read_yaml(path: Path) -> NameList:
    values = parse_file(path)[0]
    if "kpt_shape" in values:
        raise InputError(f"{path}: key points are not outlines; export for segmentation")
    names = values.get("names")
    if isinstance(names, dict) and all(re.fullmatch(r"\d{1,4}", key) for key in names):
        numbered = {int(key): name for key, name in names.items()}
        names = [numbered.get(n, f"class_{n}") for n in range(max(numbered, default=-1) + 1)]
    if not names or not isinstance(names, list) or not all(isinstance(n, str) for n in names):
        raise InputError(f"{path}: needs the classes, as in `names: [leaf, stem]`; add them")
    return NameList(path, tuple(map(class_name, names)))


def _agreed(lists: list[NameList]) -> NameList:
    longest = max(lists, key=lambda found: len(found.names))
    for other in lists:
        for value, (name, expected) in enumerate(zip(other.names, longest.names, strict=False)):
            codes = [(each.colours or each.values)[value:][:1] for each in (other, longest)]
            if name != expected or codes[0] != codes[1]:
                raise InputError(
                    f"{other.path}: class {value} ({name!r}) disagrees with {longest.path} "
                    f"({expected!r}), as LabelMe's exports do; use its JSON files instead"
                )
    return longest


def _read_labelmap(path: Path) -> NameList:
    names, colours = [], []
    for line in read_lines(path):
        try:
            name, colour = line.rsplit(":", 3)[:2]
            red, green, blue = map(int, colour.split(","))
            code = pack((red, green, blue))
        except (ValueError, OverflowError):
            if line.startswith("#"):
                continue
            raise InputError(f"{path}: {line!r} is not like `name:255,0,0::`; correct it") from None
        if code in colours or name.strip() in names:
            raise InputError(f"{path}: {line!r} repeats a name or colour; give each class its own")
        names.append(name.strip())
        colours.append(code)
    return NameList(path, tuple(names), tuple(colours))
