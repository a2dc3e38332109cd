"""Which commands run each model, on one rank and on two. Every rank has one thread."""

import math
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import report
from data_parallel.workloads import WORKLOADS
from measure import Tool, measure
from suites import BENCH, NETWORK_SLACK, PEERS_PYTHON, Row, Settings

HERE = Path(__file__).resolve().parent


def gradient_megabytes(row: Row) -> str:
    return report.digits(4e-6 * sum(map(math.prod, WORKLOADS[row.name].parameters.values())))


def scaling(row: Row) -> str:
    one, two = (row.derivative["Adjoin", ranks].seconds for ranks in (1, 2))
    return f"{one / two:.2f}"


COLUMNS: list[report.Column] = [
    ("Data-parallel step", lambda row: f"{row.name}, batch {row.size}"),
    ("Gradient, MB", gradient_megabytes),
    ("PyTorch, one rank", report.figure("PyTorch", 1, "seconds", 1e3)),
    ("DDP, two", report.figure("PyTorch", 2, "seconds", 1e3)),
    ("Ours, one", report.figure("Adjoin", 1, "seconds", 1e3)),
    ("Ours, two", report.figure("Adjoin", 2, "seconds", 1e3)),
    ("x one rank", scaling),
    ("x DDP", report.ratio("PyTorch", 2)),
]


def on_ranks(title: str, ranks: int, command: list[str]) -> Tool:
    mpich = Path(os.environ["ADJOIN_MPICH"])
    launcher = [str(mpich / "bin/mpiexec"), "-launcher", "fork", "-iface", "lo", "-n", str(ranks)]
    environment = {
        "PYTHONPATH": f"{BENCH}:{os.environ['PYTHONPATH']}",
        "ADJOIN_MPI_LIBRARY": str(mpich / "lib/libmpi.so.12"),
        "UCX_TLS": "self,sm",
    }
    return Tool(title, ranks, ["env", "OMP_NUM_THREADS=1", *launcher, *command], environment)


def run_model(name: str, settings: Settings) -> Row:
    arguments = [name, str(settings.seconds)]
    torch = [str(HERE / "with_torch.py"), *arguments]
    ours = [sys.executable, str(HERE / "with_adjoin.py"), *arguments]
    with tempfile.TemporaryDirectory() as folder:
        peers = [on_ranks("PyTorch", n, [*PEERS_PYTHON, *torch, folder]) for n in (1, 2)]
        tools = [*peers * settings.has_peers, *(on_ranks("Adjoin", n, ours) for n in (1, 2))]
        results = measure(tools, settings.passes, NETWORK_SLACK, is_f32=True)
    return Row(name, str(WORKLOADS[name].x[0]), results, {})


def table(settings: Settings) -> Iterator[str]:
    yield from ("", report.heading(COLUMNS))
    for name in WORKLOADS:
        yield report.table_row(COLUMNS, run_model(name, settings))
