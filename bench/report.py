"""Turns measurements into tables in Markdown, and a chart."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from measure import TUNED_PEERS, Measurement, Results
from network_inputs import WORKLOADS
from suites import DESCENTS, Row

Column = tuple[str, Callable[[Row], str]]


def find(results: Results, tool: str, threads: int | None = None) -> Measurement | None:
    """Without `threads`, on as many as the tool was given."""
    keys = sorted(key for key in results if key[0] == tool and threads in (None, key[1]))
    return results[keys[-1]] if keys else None


def speedup(row: Row, peer: str, threads: int | None) -> float | None:
    theirs, ours = find(row.derivative, peer), find(row.derivative, "Adjoin", threads)
    return theirs.seconds / ours.seconds if theirs and ours else None


def first_call_share(row: Row, is_cached: bool) -> float | None:
    theirs, ours = find(row.derivative, "JAX"), find(row.derivative, "Adjoin")
    seconds = ours and (ours.cached_call_seconds if is_cached else ours.first_call_seconds)
    return seconds / theirs.first_call_seconds if theirs and seconds else None


def digits(value: float | None, count: int = 3) -> str:
    return f"{value:.{max(0, count - 1 - math.floor(math.log10(value)))}f}" if value else ""


def figure(tool: str, threads: int | None, name: str, scale: float) -> Callable[[Row], str]:
    def cell(row: Row) -> str:
        return digits(scale * (getattr(find(row.derivative, tool, threads), name, None) or 0))

    return cell


def function_time(tool: str) -> Callable[[Row], str]:
    return lambda row: digits(1e3 * getattr(find(row.function, tool), "seconds", 0))


def ratio(peer: str, threads: int | None) -> Callable[[Row], str]:
    return lambda row: digits(speedup(row, peer, threads), 2)


COSTS: list[Column] = [
    ("First call, JAX", figure("JAX", None, "first_call_seconds", 1e3)),
    ("Ours", figure("Adjoin", None, "first_call_seconds", 1e3)),
    ("Cached", figure("Adjoin", None, "cached_call_seconds", 1e3)),
    ("MB, JAX", figure("JAX", None, "peak_bytes", 1e-6)),
    ("Ours", figure("Adjoin", None, "peak_bytes", 1e-6)),
]
TIMES: list[Column] = [
    ("C++", figure("C++", 1, "seconds", 1e3)),
    ("JAX", figure("JAX", None, "seconds", 1e3)),
    ("Ours", figure("Adjoin", 1, "seconds", 1e3)),
    ("Two threads", figure("Adjoin", 2, "seconds", 1e3)),
]
GRADBENCH: list[Column] = [
    ("Problem", lambda row: f"{row.name} {row.size}"),
    ("Function, C++", function_time("C++")),
    ("Ours", function_time("Adjoin")),
    ("Derivative, C++", TIMES[0][1]),
    *TIMES[1:],
    ("x C++", ratio("C++", 1)),
    ("x JAX", ratio("JAX", 1)),
    *COSTS,
]
PROGRAMS: list[Column] = [
    ("Program", lambda row: row.name),
    ("CasADi", figure("CasADi", 1, "seconds", 1e3)),
    *TIMES,
    ("x JAX", ratio("JAX", None)),
    *COSTS,
]


def network_columns(bytes_a_second: float, operations_a_second: float) -> list[Column]:
    def floor(row: Row) -> float:
        workload = WORKLOADS[row.name]
        return workload.bytes_moved / bytes_a_second + workload.operations / operations_a_second

    def over_floor(row: Row) -> str:
        return digits(getattr(find(row.derivative, "Adjoin"), "seconds", 0) / floor(row), 2)

    def least(name: str, scale: float) -> Callable[[Row], str]:
        def cell(row: Row) -> str:
            found = filter(None, (find(row.derivative, peer) for peer in TUNED_PEERS))
            return digits(scale * min((getattr(peer, name) for peer in found), default=0))

        return cell

    def over_fastest(row: Row) -> str:
        return digits(min(speedup(row, peer, None) or 0 for peer in TUNED_PEERS), 2)

    return [
        ("Network", lambda row: row.name),
        *((peer, figure(peer, None, "seconds", 1e3)) for peer in TUNED_PEERS),
        ("Ours", figure("Adjoin", None, "seconds", 1e3)),
        ("x fastest", over_fastest),
        ("Floor", lambda row: digits(1e3 * floor(row))),
        ("Ours over floor", over_floor),
        ("First call, JAX", figure("JAX", None, "first_call_seconds", 1e3)),
        ("Ours", figure("Adjoin", None, "first_call_seconds", 1e3)),
        ("MB, least peer", least("peak_bytes", 1e-6)),
        ("Ours", figure("Adjoin", None, "peak_bytes", 1e-6)),
    ]


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def titled(titles: Sequence[str]) -> str:
    return f"{line(titles)}\n{line('---' for _ in titles)}"


def heading(columns: list[Column]) -> str:
    return titled([title for title, _ in columns])


def table_row(columns: list[Column], row: Row) -> str:
    return line(cell(row) for _, cell in columns)


def summary(gradbench: list[Row], programs: list[Row]) -> list[str]:
    compared = [row for row in gradbench if row.name not in DESCENTS]
    everything = compared + programs
    means = {
        "GradBench, one thread, x hand-written C++": [speedup(row, "C++", 1) for row in compared],
        "GradBench, two threads, x hand-written C++": [speedup(row, "C++", 2) for row in compared],
        "GradBench, one thread, x JAX": [speedup(row, "JAX", 1) for row in compared],
        "Programs, x JAX": [speedup(row, "JAX", None) for row in programs],
        "First call, as a share of JAX's": [first_call_share(row, False) for row in everything],
        "The same with a warm cache": [first_call_share(row, True) for row in everything],
    }
    lines = [line(["Geometric mean", "Cases", "Ratio"]), line(["---"] * 3)]
    for title, ratios in means.items():
        if known := [value for value in ratios if value]:
            lines.append(
                line([title, str(len(known)), digits(statistics.geometric_mean(known), 2)])
            )
    return lines


def draw_chart(gradbench: list[Row], programs: list[Row], file: Path) -> None:
    from matplotlib import pyplot, rc_context

    panels = {
        "GradBench, one thread: x hand-written C++": {
            f"{row.name} {row.size}": speedup(row, "C++", 1)
            for row in gradbench
            if row.name not in DESCENTS
        },
        "Programs in Python: x JAX": {row.name: speedup(row, "JAX", None) for row in programs},
    }
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "adjoin", "font.size": 9}):
        chart, axes = pyplot.subplots(1, 2, figsize=(11, 5.5), layout="constrained")
        for axis, (title, ratios) in zip(axes, panels.items(), strict=True):
            known = {name: value for name, value in ratios.items() if value}
            bars = axis.barh(list(known), [value - 1 for value in known.values()], left=1)
            axis.bar_label(bars, [digits(value, 2) for value in known.values()], padding=2)
            axis.axvline(1, color="black", linewidth=0.8)
            axis.set(title=title, xscale="log", xlim=(0.5, 2 * max([1, *known.values()])))
            axis.xaxis.set_major_formatter("{x:g}")
            axis.invert_yaxis()
        chart.savefig(file, metadata={"Date": None})
