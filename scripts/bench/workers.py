"""The section that asks whether forked workers are worth keeping beside threads."""

import shutil
import sys
from collections.abc import Iterator
from statistics import median

import numpy as np

from bench.processes import measure_command
from bench.results import Ratio, ratio_table
from bench.setup import FAST, Setup

_REPEATS = 5
_COMMAND = """
import ilcseg.__main__, os
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from ilcseg.runtime.executor import Executor
Executor.can_fork = {}
ilcseg.__main__.run()
"""


def forks(setup: Setup) -> Iterator[str]:
    ratios, out = [], setup.scratch / "forked"
    for width, height in ((320, 240), (640, 480)):
        photos = setup.images((width, height))
        for n in range(setup.folder_size):
            shifted = np.roll(photos[n % len(photos)], n // len(photos), 1)
            folder = setup.write_jpeg(f"{width}/{n:04}", shifted).parent
        seconds: dict[bool, list[float]] = {False: [], True: []}
        for _ in range(_REPEATS):
            for forked, times in seconds.items():
                command = "-c", _COMMAND.format(forked), "segment", setup.model_path(FAST), folder
                times.append(measure_command(sys.executable, *command, "-o", out).seconds)
                shutil.rmtree(out)
        name = f"threads / forks, {width}×{height}"
        ratios.append(Ratio(name, *map(median, seconds.values()), "s", 1.1))
    yield ratio_table(f"ilcseg segment on {setup.folder_size} JPEGs, on all cores", ratios)
