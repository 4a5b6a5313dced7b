"""Sections that time the command line."""

import shutil
import sys
import time
from collections.abc import Iterator
from statistics import median

import numpy as np

from bench.processes import ILCSEG, measure_command
from bench.results import Ratio, ratio_table
from bench.segmenting import TWELVE_MEGAPIXELS
from bench.setup import FAST, Setup
from ilcseg.evaluation.table import Table
from ilcseg.io.images import read_image

_REPEATS = 5
_LOOP = """
import pathlib, sys, ilcseg
model = ilcseg.load(sys.argv[1])
for path in sorted(pathlib.Path(sys.argv[2]).iterdir()):
    model.segment(ilcseg.read_image(path))
"""


def batch(setup: Setup) -> Iterator[str]:
    photos = setup.images()
    # Each pass over the photos shifts them, so that no two files are alike.
    files = [
        setup.write_jpeg(f"folder/{n:04}", np.roll(photos[n % len(photos)], n // len(photos), 1))
        for n in range(setup.folder_size)
    ]
    model, out = setup.model(FAST), setup.scratch / "masks"
    model.segment(photos[0])
    loop, script, usage = [], [], {1: [], 2: []}
    for _ in range(_REPEATS):
        start = time.perf_counter()
        for path in files:
            model.segment(read_image(path))
        loop.append(time.perf_counter() - start)
        arguments = setup.model_path(FAST), files[0].parent
        script.append(measure_command(sys.executable, "-c", _LOOP, *arguments).seconds)
        for jobs, runs in usage.items():
            runs.append(measure_command(*ILCSEG, "segment", *arguments, "-o", out, "--jobs", jobs))
            shutil.rmtree(out)
    one, two = (median(run.seconds for run in runs) for runs in usage.values())
    peaks = (max(run.megabytes for run in runs) for runs in usage.values())
    yield ratio_table(
        f"ilcseg segment on {len(files)} JPEGs of 640×480, with {FAST}",
        [
            Ratio("one job / two jobs", one, two, "s", 1.7, 1.9),
            Ratio("one job / a Python loop", one, median(script), "s", 1.25, 1.1, at_most=True),
            Ratio("the same, once started", one, median(loop), "s", 1.25, 1.1, at_most=True),
        ],
        "The command's time includes starting and writing masks. The loop only decodes and "
        "segments: first as a script, then without the time to start and load the model. "
        "The largest process takes {:.0f} MB with one job, and {:.0f} MB with two.".format(*peaks),
    )


def startup(setup: Setup) -> Iterator[str]:
    photo, out = setup.write_jpeg("one", setup.images()[0]), setup.scratch / "one"
    large = setup.write_jpeg("large", setup.images(TWELVE_MEGAPIXELS)[0])
    ratios, rows = [], []
    for name in setup.models:

        def segment(path: object, name: str = name) -> tuple[object, ...]:
            shutil.rmtree(out, ignore_errors=True)
            return *ILCSEG, "segment", setup.model_path(name), path, "-o", out

        measure_command(*segment(photo))  # Compiles whatever is not yet compiled.
        ours, imports = [], []
        for _ in range(_REPEATS):
            ours.append(measure_command(*segment(photo)))
            imports.append(measure_command(sys.executable, "-c", "import numba, cv2, h5py"))
        first, second = (median(run.seconds for run in runs) for runs in (ours, imports))
        ratios.append(Ratio(f"{name} / the imports", first, second, "s", 2, 1.5, at_most=True))
        twelve = measure_command(*segment(large))
        rows.append(
            [name, f"{ours[0].megabytes:.0f}", f"{twelve.megabytes:.0f}", f"{twelve.seconds:.2f}"]
        )
    help_seconds = median(measure_command(*ILCSEG, "--help").seconds for _ in range(_REPEATS))
    yield ratio_table(
        "One 640×480 image from the command line, against importing numba, cv2 and h5py",
        ratios,
        f"ilcseg --help takes {help_seconds:.2f} s.",
    )
    header = ["model", "MB, 640×480", "MB, 12 megapixels", "seconds, 12 megapixels"]
    yield Table(header, rows).markdown("Peak memory for one image from the command line", [])


def compiling(setup: Setup) -> Iterator[str]:
    def demo(run: str) -> float:
        command = (*ILCSEG, "demo", "--workdir", setup.scratch / run)
        cache = {"NUMBA_CACHE_DIR": str(setup.scratch / "compiled")}
        return measure_command(*command, environment=cache).seconds

    first, second = demo("first"), demo("second")
    yield ratio_table(
        "Compiling, once for each install",
        [Ratio("compiling / the limit", first - second, 32, "s", 1, at_most=True)],
        f"The demo, which trains and segments, takes {first:.1f} s with no compiled code and "
        f"{second:.1f} s with it.",
    )
