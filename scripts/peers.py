"""Trains the peers on a config's data, and scores them as `ilcseg evaluate` scores a model."""

import argparse
import time
from pathlib import Path

from bench.peer import PEERS, peer_class, score

from ilcseg.datasets import open_dataset
from ilcseg.errors import InputError
from ilcseg.methods import load_config
from ilcseg.runtime.executor import Executor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("peer", choices=PEERS)
    add("config", help="a YAML file or a shipped config; only its data section is used")
    add("--data", type=Path, help="the data's folder")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a config value")
    add(
        "--balance",
        type=float,
        nargs=1,
        default=[],
        help="0 weighs all pixels alike, 1 all classes (default: 0, and 0.25 for unet)",
    )
    add("--jobs", type=int, default=1, help="threads (default: 1)")
    arguments = parser.parse_args()
    try:
        dataset = open_dataset(load_config(arguments.config, arguments.set, arguments.data).data)
        if not dataset.test:
            raise InputError("the peers need a test split; give a config without folds")
        kind = peer_class(arguments.peer)
        if hasattr(kind, "prepare"):
            kind.prepare()
        with Executor(arguments.jobs) as executor:
            start = time.perf_counter()
            peer = kind(dataset, executor, *arguments.balance)
            seconds = time.perf_counter() - start
            metrics = score(peer.segment, dataset, executor)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")
    print(
        f"{peer.name}: trained in {seconds:.1f} s with --jobs {arguments.jobs}\n\n{metrics.table()}"
    )


if __name__ == "__main__":
    main()
