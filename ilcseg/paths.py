"""Paths as people type them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With ~ for the home folder. Path.expanduser would fail on a name such as ~draft.jpg."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
