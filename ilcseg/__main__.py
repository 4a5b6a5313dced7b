"""The `ilcseg` command's process, set up to start and end quickly."""

import atexit
import gc
import os
from contextlib import suppress


def run() -> None:
    # Read when numpy, scipy and OpenCV load. It spares each of them starting a pool of threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for plugins reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports make many objects and little garbage, so collecting that often only slows the start.
    gc.set_threshold(300_000)
    endings: list[SystemExit] = []
    atexit.register(_skip_teardown, endings)  # First, so that it follows all other handlers.

    from ilcseg.cli import main
    from ilcseg.runtime.process import take_over

    take_over()
    try:
        main()
    except SystemExit as ending:
        endings.append(ending)
        raise


def _skip_teardown(endings: list[SystemExit]) -> None:
    """Freeing numba's objects one by one takes longer than segmenting an image."""
    if endings and isinstance(status := endings[0].code, int):
        with suppress(OSError):  # `main` has reported it.
            print(end="", flush=True)
        os._exit(status)


if __name__ == "__main__":
    run()
