"""The library is a guest in someone else's process."""

import subprocess
import sys

SCRIPT = """
import gc, logging, os, pathlib, signal, sys, warnings
import cv2, h5py, numba, numpy, scipy.linalg, scipy.ndimage, scipy.sparse, skimage.measure
import threadpoolctl
from PIL import Image

def settings():
    return {
        "pillow": Image.MAX_IMAGE_PIXELS,
        "warnings": [each for each in warnings.filters if each[2].__module__ == "builtins"],
        "environment": dict(os.environ),
        "opencv": (cv2.getNumThreads(), cv2.utils.logging.getLogLevel()),
        "blas": {each["num_threads"] for each in threadpoolctl.threadpool_info()},
        "logging": [(log.level, log.handlers[:]) for log in map(logging.getLogger, ("", "ilcseg"))],
        "python": (gc.get_threshold(), signal.getsignal(signal.SIGINT), sys.getrecursionlimit()),
        "numpy": (numpy.geterr(), numpy.random.get_state()[1].tobytes()),
    }

cv2.setNumThreads(3)
threadpoolctl.threadpool_limits(2)
cv2.setRNGSeed(1)
draw = cv2.randu(numpy.zeros(4), 0, 1).tolist()
cv2.setRNGSeed(1)
before = settings()
import ilcseg
for preset in ("ilc", "scenes"):
    ilcseg.train(f"{preset}.yaml", jobs=1).save("model.h5")
    ilcseg.load("model.h5").segment(ilcseg.read_image(min(pathlib.Path("data/images").iterdir())))
after = settings()
print({name: (before[name], after[name]) for name in before if before[name] != after[name]})
print(draw == cv2.randu(numpy.zeros(4), 0, 1).tolist(), "ilcseg.runtime.process" in sys.modules)
"""


def test_the_library_leaves_the_settings_of_its_process_alone(tiny_project):
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True) == "{}\nTrue False\n"
