"""The classes, and how masks show them."""

from dataclasses import dataclass

BACKGROUND = "background"


def is_background(name: str) -> bool:
    """Whether the class stands for everything else, rather than for a kind of object."""
    return name.casefold() == BACKGROUND


@dataclass(frozen=True)
class Legend:
    names: tuple[str, ...]
    #: What each class is in an index mask, both the training masks and the ones written.
    values: tuple[int, ...]
    colours: tuple[tuple[int, int, int], ...]

    @property
    def nodata(self) -> int:
        """The value of nodata in written masks: the greatest of their type that no class has."""
        top = 255 if max(self.values) <= 255 and len(self.values) <= 255 else 65535
        return next(value for value in range(top, -1, -1) if value not in self.values)


def standard_colour(value: int) -> tuple[int, int, int]:
    """PASCAL VOC's colour for a value: its bits dealt out to red, green and blue, highest first."""
    red, green, blue = (
        sum((value >> (3 * place + channel) & 1) << (7 - place) for place in range(8))
        for channel in range(3)
    )
    return red, green, blue


def pack(colour: tuple[int, int, int]) -> int:
    """A colour as the one number 0xRRGGBB."""
    return int.from_bytes(bytes(colour))


def unpack(code: int) -> tuple[int, int, int]:
    red, green, blue = code.to_bytes(3)
    return red, green, blue
