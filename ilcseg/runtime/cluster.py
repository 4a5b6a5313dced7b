"""The executor's side of Dask distributed."""

import logging
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, cast

import cv2
from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.client import ClosedClientError, FutureCancelledError
from distributed.comm.core import CommClosedError

from ilcseg.errors import InputError
from ilcseg.runtime.process import take_over

log = logging.getLogger("ilcseg")

_CONNECT_SECONDS = 10


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at '{address}'; give --scheduler the address that "
                "`dask scheduler` prints, such as tcp://HOST:8786"
            ) from error

    def close(self) -> None:
        self._client.close()

    def threads(self) -> int:
        """The workers' threads, once there are any."""
        if not self._client.nthreads():
            log.info("waiting for a worker to join %s", self._address)
            self._client.wait_for_workers(1)
        return max(1, sum(self._client.nthreads().values()))

    @contextmanager
    def serving(self, task: Callable[[Any], Any]) -> Iterator[Callable[[Any], Any]]:
        """Send `task` to each worker once, and give a function from an item to its future."""
        name = f"ilcseg-{uuid.uuid4().hex}"
        try:
            # Unlike scattered data, a plugin outlives any worker and reaches those that join later.
            self._client.register_plugin(_Holder(task), name=name)
            yield partial(self._client.submit, _call, name, pure=False)
        except ModuleNotFoundError as error:
            raise InputError(
                f"a worker of {self._address} lacks {error.name}; install ilcseg on every machine"
            ) from error
        except KilledWorker as error:
            raise InputError(
                f"one item killed several workers of {self._address} in turn; give them more memory"
            ) from error
        except (FutureCancelledError, ClosedClientError, CommClosedError) as error:
            raise InputError(
                f"lost the Dask scheduler at {self._address}; start it and run again"
            ) from error
        finally:
            if self._client.status == "running":
                with suppress(OSError):
                    self._client.unregister_worker_plugin(name)


class _Holder(WorkerPlugin):
    def __init__(self, task: Callable[[Any], Any]) -> None:
        self.task = task

    def setup(self, worker: object) -> None:
        cv2.setNumThreads(1)
        take_over()


def _call(name: str, item: Any) -> Any:
    return cast(_Holder, get_worker().plugins[name]).task(item)
