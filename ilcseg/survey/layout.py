"""Decides what format the labels are in, and which of them belong to which image."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ilcseg.datasets import finding
from ilcseg.datasets.labels import FORMATS, kind_of
from ilcseg.datasets.pairing import Affix, Files, Pairing, list_files
from ilcseg.datasets.several import Claim
from ilcseg.errors import InputError
from ilcseg.survey.names import YAML, find_yolo_names
from ilcseg.survey.naming import MASK_WORD, Naming, find_namings, why_unpaired
from ilcseg.survey.notes import Notes, Request, some
from ilcseg.survey.several import check_several, find_several, meaning_of

_IMAGE_WORD = re.compile("im(g|age)|jpe?g|rgb|photo|raw|input|pic|frame|orig", re.IGNORECASE)
_MASKS = "index"
_FOLDERS_TRIED, _FILES_SNIFFED = 3, 200
_OPTIONS = {
    "class_field": "The shapes' class is the property that was asked for.",
    "line_width": "Lines and points are as wide as asked.",
    "masks_drawn": "Labels fit the photos as was said.",
    "no_mask": "Images without labels are taken as was said.",
    "roi": "Pixels outside the field of view are unlabelled.",
    "empty_planes": "A plane with an empty mask is taken as was said.",
    "unlabelled": "The preset accurate labels these images, for the model to learn from.",
}


@dataclass(frozen=True)
class _Plan:
    """One way to pair the files."""

    kind: str
    files: Files
    #: How many images it labels.
    images: int
    namings: Sequence[Naming] = ()
    subfolders: dict[str, str] = field(default_factory=dict)
    #: Each mask's claim, where an image has several.
    several: dict[Path, Claim] = field(default_factory=dict)

    @property
    def rank(self) -> tuple[int, int, bool]:
        return self.images, len(self.several) or self.images, not self.several


def decide_layout(request: Request, notes: Notes) -> list[Pairing]:
    """The pairs in the folders given, then those in the test folders."""
    images, masks = request.images.resolve(), _labels_place(request)
    notes.decide("Paths start from this file's folder.", images=images, masks=masks)
    notes.lines.pop()
    for key, reason in _OPTIONS.items():
        if keys := request.keys(key):
            notes.decide(reason, **keys)
    if split := request.keys("test_images", "test_masks", "train_list", "test_list"):
        notes.decide("The split between training and testing is as given.", **split)
    plan = _best_plan(images, masks, request, notes)
    if "test_images" in split and plan.namings and not plan.several:
        files = _files(split["test_images"], split["test_masks"], plan.kind, request)
        more = find_namings(files.within(**plan.subfolders), request.given.get("mask_suffix"))
        known = [naming.keys for naming in plan.namings]
        plan = replace(plan, namings=[*plan.namings, *(n for n in more if n.keys not in known)])
    _state(plan, request, notes)
    config = notes.data()
    pairings = finding.pair_folders(config, Path())
    if plan.several and not request.keys("several_masks"):
        check_several(pairings[0].pairs, config)
    _tell_of_pairs(pairings, plan.files.passed_over, notes)
    return pairings


def _labels_place(request: Request) -> Path:
    """For YOLO's data.yaml, the labels lie as the images do, with labels/ in place of images/."""
    images, masks = request.images.resolve(), request.masks.resolve()
    if masks.suffix.lower() not in YAML or not masks.is_file():
        return masks
    above, found, below = f"{images.as_posix()}/".rpartition("/images/")
    mirrored = Path(f"{above}/labels/{below}")
    return mirrored if found and mirrored.is_dir() else images


def _files(images: Path, masks: Path, kind: str, request: Request) -> Files:
    others = request.keys("roi", "unlabelled").values()
    return list_files(images, masks, finding.suffixes_of(kind), others)


def _best_plan(images: Path, masks: Path, request: Request, notes: Notes) -> _Plan:
    asked = "yolo" if request.masks.suffix.lower() in YAML else request.given.get("mask_kind")
    kinds = [asked if asked in FORMATS else _MASKS] if asked else _kinds_in(images, masks)
    plans: list[_Plan] = []
    for kind in kinds:
        plans.append(max(_plans(kind, images, masks, request, notes), key=lambda plan: plan.rank))
        # Other tools' files may lie beside masks that are all that is needed.
        if kind in ("labelme", _MASKS) and plans[-1].images >= len(plans[-1].files.images) > 0:
            break
    best = max(plans, key=lambda plan: plan.images)
    if not best.images:
        raise _unpaired(plans, images, masks, request)
    rivals = [plan for plan in plans if plan.images == best.images]
    if best.kind not in ("labelme", _MASKS) and len(rivals) > 1:
        titles = " and ".join(FORMATS[plan.kind].TITLE for plan in rivals)
        raise InputError(f"{masks}: holds {titles}; give one file, or choose with --mask-kind")
    return best


def _kinds_in(images: Path, masks: Path) -> list[str]:
    """The formats to try, the likelier first."""
    suffixes = {suffix for format in FORMATS.values() for suffix in format.SUFFIXES}
    by_suffix: dict[str, list[Path]] = {}
    for path in list_files(images, masks, suffixes).masks:
        by_suffix.setdefault(path.suffix.lower(), []).append(path)
    found = {
        kind_of(path)
        for paths in by_suffix.values()
        for path in paths[:: 1 + len(paths) // _FILES_SNIFFED]
    }
    if masks.is_file() and masks.suffix.lower() in (".json", ".geojson") and found == {None}:
        found = {"coco" if masks.suffix.lower() == ".json" else "geojson"}
    return [
        kind for kind in dict.fromkeys(("labelme", _MASKS, *FORMATS)) if kind in {*found, _MASKS}
    ]


def _plans(kind: str, images: Path, masks: Path, request: Request, notes: Notes) -> Iterator[_Plan]:
    files, asked = _files(images, masks, kind, request), request.given.get("mask_folder")
    if kind not in FORMATS or not FORMATS[kind].LISTS_IMAGES:
        image_folders = [n for n in _subfolders(files.images.values()) if _IMAGE_WORD.search(n)]
        image_folders = [name for name in image_folders if not MASK_WORD.search(name)]
        mask_folders = [n for n in _subfolders(files.masks.values()) if MASK_WORD.search(n)]
        for image_folder in ("", *image_folders[:_FOLDERS_TRIED]):
            for mask_folder in [asked] if asked else ("", *mask_folders[:_FOLDERS_TRIED]):
                subfolders = {"image_folder": image_folder, "mask_folder": mask_folder}
                yield _by_stems(kind, files.within(**subfolders), subfolders, request)
    if kind in ("labelme", "geojson") or (kind in FORMATS and FORMATS[kind].LISTS_IMAGES):
        pairing = finding.pair_files(files, notes.data(mask_kind=kind), images, masks)
        yield _Plan(kind, files, len(pairing.pairs))


def _subfolders(names: Iterable[str]) -> list[str]:
    counts = Counter(folder for name in names for folder in name.split("/")[:-1])
    return [folder for folder, _ in counts.most_common()]


def _by_stems(kind: str, files: Files, subfolders: dict[str, str], request: Request) -> _Plan:
    suffix = request.given.get("mask_suffix")
    namings = find_namings(files, suffix)
    if kind == _MASKS and suffix is None and files.images:
        forced = "several_masks" in request.given
        image, found = find_several(files, () if forced else namings)
        if found:
            count = len({claim.image for claim in found.values()})
            return _Plan(kind, files, count, [Naming(image, Affix(), {})], subfolders, found)
    return _Plan(kind, files, sum(len(naming.pairs) for naming in namings), namings, subfolders)


def _unpaired(plans: list[_Plan], images: Path, masks: Path, request: Request) -> InputError:
    plan = max(plans, key=lambda plan: plan.kind in FORMATS)
    if not plan.files.images:
        return InputError(f"{images}: holds no image; give the folder of JPEG, PNG or TIFF files")
    if plan.kind in FORMATS and FORMATS[plan.kind].LISTS_IMAGES:
        return InputError(f"{masks}: lists no image that is in {images}; give the folder with them")
    fix = why_unpaired(plan.files, masks, request.given.get("mask_suffix"))
    if plan.kind == "geojson":
        fix += "; or else it must lie over a georeferenced image"
    return InputError(f"{masks}: holds no mask for an image in {images}; {fix}")


def _state(plan: _Plan, request: Request, notes: Notes) -> None:
    if plan.kind in FORMATS:
        notes.decide(f"Labels are {FORMATS[plan.kind].TITLE}.", mask_kind=plan.kind)
    if plan.kind == "yolo" and (listed := find_yolo_names(request.masks.resolve())):
        notes.decide(f"Its numbers are named in {listed.path.name}.", yolo_names=listed.names)
    if subfolders := {key: name for key, name in plan.subfolders.items() if name}:
        named = " and ".join(f"{name}/" for name in subfolders.values())
        notes.decide(f"The files lie in subfolders named {named}.", **subfolders)
    if not plan.namings:
        return
    first, *others = plan.namings
    keys: dict[str, Any] = first.keys
    if plan.several:
        meaning = request.given.get("several_masks") or meaning_of(plan.several)
        things = "objects" if meaning == "objects" else "classes"
        mask, claim = next(iter(plan.several.items()))
        notes.decide(
            f"An image has a mask for each of its {things}, as {claim.image.name} has "
            f"{Path(*mask.parts[-2:])}. Smaller masks cover larger ones.",
            **keys,
            several_masks=meaning,
        )
        if meaning == "classes" and "" != claim.class_name != claim.full_name:
            notes.tell(
                f"The number in {mask.name} counts objects of the class {claim.class_name!r}. If "
                "each number is a class, pass --several-masks numbered."
            )
        return
    if others:
        keys |= {"more_namings": [naming.keys for naming in others]}
    examples = (next(iter(naming.pairs.items())) for naming in plan.namings)
    shown = " and ".join(f"{image.name} with {mask.name}" for image, mask in examples)
    are_files = request.images.is_file() and request.masks.is_file()
    rule = "The one pair is" if are_files else "Pairs go by subfolder and stem, as"
    notes.decide(f"{rule} {shown}.", **keys)


def _tell_of_pairs(pairings: Sequence[Pairing], passed_over: int, notes: Notes) -> None:
    count = sum(len(pairing.pairs) for pairing in pairings)
    notes.lines.insert(0, f"Found {count} pair{'s' * (count > 1)} of image and mask.")
    if passed_over:
        notes.tell(f"Other files passed over: {passed_over}.")
    hint = " If they show only background, pass --no-mask background to learn from them too."
    for what, paths, more in (
        ("images, without a mask", [path for p in pairings for path in p.lone_images], hint),
        ("masks, without an image", [path for p in pairings for path in p.lone_masks], ""),
    ):
        if paths:
            names = [Path(*path.parts[-2:]) for path in paths]
            notes.tell(f"Unpaired {what}, left out ({len(paths)}): {some(names, 20)}.{more}")
