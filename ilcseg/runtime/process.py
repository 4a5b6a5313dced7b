"""Settings that hold for a whole process. Only one that is ilcseg's own gets them."""

import logging
import warnings


def take_over() -> None:
    """For the command line and a cluster's workers. The library never calls this."""
    # Once it has freed a block of this size, glibc keeps smaller ones for reuse. Otherwise it hands
    # each image's memory back to the system, and faults it in again for the next.
    bytes(31 * 2**20)
    # What matters in these libraries' remarks on a file reaches the user as our own message.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.|rasterio")
    warnings.filterwarnings("ignore", "flock not supported")
    for library in ("tifffile", "rasterio"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
