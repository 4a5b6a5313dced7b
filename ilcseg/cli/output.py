"""Standard output that may be full or closed."""

import errno
import os
from typing import Any, TextIO


class Output:
    """Keeps a failure to write for the end, so that the command still finishes its files."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream
        self.failure: str | None = None

    def write(self, text: str) -> int:
        try:
            if self._stream is not None:
                self._stream.write(text)
            elif text:
                self.failure = os.strerror(errno.EBADF)
        except OSError as error:
            self.failure = error.strerror
        return len(text)

    def flush(self) -> None:
        try:
            if self._stream is not None:
                self._stream.flush()
        except OSError as error:
            self.failure = error.strerror

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
