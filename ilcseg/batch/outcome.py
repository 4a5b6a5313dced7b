"""How a batch went."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ilcseg.errors import InputError


class Failure(InputError):
    """Ends the work on one input, where any other `InputError` ends the batch."""


@contextmanager
def one_input() -> Iterator[None]:
    """A fault in this block is the input's alone."""
    try:
        yield
    except Failure:
        raise
    except InputError as error:
        raise Failure(str(error)) from None


@dataclass
class Outcome:
    #: Images for which something was written, and those that needed nothing.
    segmented: int = 0
    up_to_date: int = 0
    passed_over: int = 0
    #: One line for each video that was read to its end.
    notes: list[str] = field(default_factory=list)
    #: Each input that failed, with a line that names it, the cause and the fix.
    failures: dict[str, str] = field(default_factory=dict)

    def fail(self, path: str, problem: str) -> None:
        self.failures[path] = problem if problem.startswith(path) else f"{path}: {problem}"

    @contextmanager
    def attempting(self, path: str) -> Iterator[None]:
        """A `Failure` in this block is noted, and the batch goes on."""
        try:
            yield
        except Failure as failure:
            self.fail(path, str(failure))

    def count(self, changed: bool) -> None:
        self.segmented += changed
        self.up_to_date += not changed

    def summary(self) -> str:
        counts = {
            "segmented": self.segmented,
            "up to date": self.up_to_date,
            "failed": len(self.failures),
            "passed over": self.passed_over,
        }
        files = ", ".join(f"{count} {word}" for word, count in counts.items())
        return "\n".join([*self.notes, f"files: {files}"])
