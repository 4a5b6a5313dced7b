"""Times ilcseg beside its peers, and prints each ratio with its target, as Markdown.

Models come from WORK/<name>/model.h5. One that is missing is trained first.
"""

import argparse
import logging
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path

# Each section's module in bench/, and what it measures.
SECTIONS = {
    "probe": ("segmenting", "the fast preset against the ResNet-18 probe"),
    "forest": ("segmenting", "the paper's scheme against the scikit-image forest"),
    "frontier": ("frontier", "a plot of accuracy against time, for all presets and peers"),
    "quantize": ("segmenting", "each descriptor and codebook against dense SIFT"),
    "sizes": ("segmenting", "four image sizes, on one and two threads"),
    "scale": ("segmenting", "time for each pixel at 12 megapixels"),
    "steps": ("segmenting", "each step's share of the time"),
    "batch": ("commands", "a folder of JPEGs, on one and two jobs"),
    "startup": ("commands", "one image from the command line, and peak memory"),
    "compiling": ("commands", "the first run after an install"),
    "stages": ("training", "each stage's recorded time"),
    "training": ("training", "training on Stanford against the probe"),
    "forks": ("workers", "forked workers against threads, on a folder of JPEGs"),
    "dinov2": ("pretrained", "the accurate preset against the DINOv2 probe"),
    "bands": ("bands", "13 bands of 16 bits against RGB"),
    "objects": ("objects", "measuring 10,000 objects, and ten times as many"),
    "coco": ("exports", "init on a COCO file of 5,000 images"),
    "areas": ("estimates", "the bias of each model's areas, and what calibration costs"),
    "teaching": ("estimates", "fast taught by accurate, from 20 Stanford images"),
    "solvers": ("solvers", "the integral solver against liblinear"),
    "scaling": ("scaling", "training on ten times VOC2007"),
    "unet": ("lab", "the fast preset against the small U-Net, on drive"),
    "lab": ("lab", "mean IoU on the laboratory sets, from masks and scribbles"),
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:11}{about}" for name, (_, about) in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="from the list below (default: all)")
    add("--data", type=Path, required=True, help="holds graz02/, voc2007/, lab/ and iccv09Data/")
    add("--stanford", type=Path, help="Stanford Background's folder, if it is elsewhere")
    add("--work", type=Path, default=Path("work"), help="holds the work folders (default: work)")
    add("--models", help="work folders' names, with commas (default: one for each kind of model)")
    add("--images", type=int, default=30, help="different images in each timing (default: 30)")
    add("--folder-size", type=int, default=1000, help="JPEGs for batch (default: 1000)")
    add("--solver-images", type=int, default=6, help="as many as liblinear fits (default: 6)")
    add("--training-images", type=int, default=60, help="for dinov2's training (default: 60)")
    add("--contestants", default="fast", help="for lab: presets, filters or unet, with commas")
    add("--draws", type=int, default=5, help="draws of scribbles for lab (default: 5)")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"{min(unknown)} is no section; choose from {', '.join(SECTIONS)}")
    return arguments


def main() -> None:
    arguments = parse()
    # Not at the top: the processes whose memory is measured import this file too.
    from bench.setup import MODELS, Setup
    from llvmlite.binding import get_host_cpu_name

    from ilcseg.errors import InputError
    from ilcseg.runtime.executor import Executor

    logging.basicConfig(format="%(message)s")
    logging.getLogger("ilcseg").setLevel(logging.INFO)
    with tempfile.TemporaryDirectory() as scratch, Executor() as executor:
        setup = Setup(
            data=arguments.data.resolve(),
            stanford=(arguments.stanford or arguments.data).resolve(),
            work=arguments.work,
            scratch=Path(scratch),
            models=tuple(arguments.models.split(",")) if arguments.models else MODELS,
            image_count=arguments.images,
            folder_size=arguments.folder_size,
            solver_images=arguments.solver_images,
            executor=executor,
            training_images=arguments.training_images,
            contestants=tuple(arguments.contestants.split(",")),
            draws=arguments.draws,
        )
        print(
            f"{executor.jobs} cores, {get_host_cpu_name()} ({platform.machine()}), Python "
            f"{platform.python_version()}. Times for an image are medians over different images.\n"
        )
        try:
            for name in arguments.sections or SECTIONS:
                for table in getattr(import_module(f"bench.{SECTIONS[name][0]}"), name)(setup):
                    print(table, flush=True)
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(2)


if __name__ == "__main__":
    main()
