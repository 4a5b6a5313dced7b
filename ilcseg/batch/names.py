"""What each output is called: the input's stem, then one of these endings."""

PNG_MASK, TIFF_MASK = MASKS = (".png", ".tif")

#: The tables of all the images in a folder.
AREAS, OBJECTS, REVIEW, REVIEW_PAGE = "areas.csv", "objects.csv", "review.csv", "review.html"

#: Holds the ledger, and the files that only ilcseg reads.
PRIVATE = ".ilcseg"


def plane_stem(stem: str, number: int | None) -> str:
    """For one frame of a video or plane of a stack. An image has no number."""
    return stem if number is None else f"{stem}/{number:06d}"
