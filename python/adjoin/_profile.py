"""Which lines of a program take its time and its memory, and why."""

import html
import linecache
import math
import operator
import sys
from typing import Any, NamedTuple, Self

from adjoin import _core
from adjoin._base import errors
from adjoin._base.errors import located, require_callable
from adjoin._base.typing import Function, PathLike

__all__ = ["Profile", "profile"]

# In the order of C++'s `Profile::Finding::Kind`.
_KINDS = ("no_lanes", "no_threads", "copy", "replay")


class Line(NamedTuple):
    """The seconds of one line in one run. `replayed` is its work that reverse mode does again."""

    file: str
    line: int
    forward: float
    reverse: float
    replayed: float


class Finding(NamedTuple):
    """Why time is spent. The `kind` is "no_lanes", "no_threads", "copy" or "replay"."""

    kind: str
    file: str
    line: int
    seconds: float
    text: str


class Holder(NamedTuple):
    """Memory that a line held at the peak. A tape is what is kept for reverse mode."""

    file: str
    line: int
    bytes: int
    is_tape: bool


def _source_of(file: str) -> bytes:
    """A notebook's cells are known only to `linecache`."""
    linecache.checkcache(file)
    return "".join(linecache.getlines(file)).encode(errors="replace")


class Profile:
    """What `profile` found. It prints as a table, and a notebook shows it as a page.

    Attributes:
        runs: How many times the function ran.
        seconds: The time of one run, without compiling.
        lines: A `(file, line, forward, reverse, replayed)` for each line, the slowest first.
        findings: A `(kind, file, line, seconds, text)` for each reason that was found.
        peak_bytes: The most that was held at once, in arrays of 4 kB or more that it made.
        holders: A `(file, line, bytes, is_tape)` for each line that held some of that.
        compile_stages: The seconds of each stage of compiling.
    """

    runs: int
    seconds: float
    lines: list[Line]
    findings: list[Finding]
    peak_bytes: int
    holders: list[Holder]
    compile_stages: dict[str, float]
    _found: _core.Profile | None = None

    def __enter__(self) -> Self:
        self._profiler = _core.Profiler()
        self._runs = 1
        return self

    def __exit__(self, *exception: object) -> None:
        self._found = self._profiler.finish(self._runs, _source_of)
        self.runs, self.seconds, lines, findings, self.peak_bytes, holders, self.compile_stages = (
            self._found.fields()
        )
        self.lines = [Line(*line) for line in lines]
        self.findings = [Finding(_KINDS[kind], *rest) for kind, *rest in findings]
        self.holders = [Holder(*holder) for holder in holders]

    def _finished(self) -> _core.Profile:
        if self._found is None:
            message = "this profile is not finished; read it after its `with` block"
            raise located(errors.ValueError, message)
        return self._found

    def table(self, most_lines: int = 15) -> str:
        """The report as text, with up to so many lines of source."""
        return self._finished().table(max(0, operator.index(most_lines)))

    def html(self) -> str:
        """The report as a page that needs no other file, with the source and a flame graph."""
        return self._finished().html()

    def save(self, path: PathLike) -> None:
        """Writes that page."""
        self._finished().save(path)

    def __repr__(self) -> str:
        return "<unfinished profile>" if self._found is None else self.table().rstrip()

    def _repr_html_(self) -> str:
        # Without a base, the page's links would lead to the notebook's own address.
        page = self.html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 40em; border: 1px solid #c9d1d9; resize: vertical"
        text = html.escape(page)
        return f'<iframe title="Profile" sandbox style="{style}" srcdoc="{text}"></iframe>'


def profile(
    fun: Function | None = None, /, *args: Any, seconds: float = 0.5, **kwargs: Any
) -> Profile:
    """Calls `fun(*args, **kwargs)` again and again for so many `seconds`, and says where they went.

    With `seconds=0` it makes one call. Without `fun`, it profiles a `with` block, whose code runs
    just once:

        with aj.profile() as report:
            train()
        print(report)
    """
    report = Profile()
    if fun is None and not args and not kwargs:
        return report
    require_callable(fun, "profile")
    if not isinstance(seconds, int | float) or not 0 <= seconds < math.inf:
        raise located(errors.ValueError, f"seconds must be a finite number from 0, not {seconds!r}")
    assert fun is not None
    # JAX's calls may return before their work is done.
    wait = getattr(sys.modules.get("jax"), "block_until_ready", lambda result: result)
    with report:
        wait(fun(*args, **kwargs))
        while report._profiler.seconds() < seconds:
            wait(fun(*args, **kwargs))
            report._runs += 1
    return report
