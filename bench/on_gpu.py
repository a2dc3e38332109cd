"""Times networks, simulations and large operations on a GPU, beside PyTorch and JAX: [TEXT].

It runs the rows that have TEXT in their names, and leaves out a peer that is not installed.
Times are in milliseconds, and a ratio above 1 means that Adjoin is faster.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import report
from gpu_operations import OPERATIONS
from measure import (
    F32_TOLERANCE,
    TUNED_PEERS,
    BenchmarkError,
    Measurement,
    Tool,
    environment_of,
    measure,
    require_agreement,
)
from network_inputs import GPU_NORM_BATCHES, WORKLOADS, norms
from suites import BENCH, NETWORK_SLACK, Row

# The peers would otherwise multiply f32 matrices with 11 bits.
ENVIRONMENT = {"BENCH_DEVICE": "cuda", "NVIDIA_TF32_OVERRIDE": "0"}
PEER_ENVIRONMENT = {"PYTHONPATH": str(BENCH), "BENCH_LIBRARY": "jax", "JAX_PLATFORMS": "cuda"}
MODULES = {"PyTorch": "torch", "torch.compile": "torch", "JAX": "jax", "Adjoin": "adjoin"}
COPIED_BYTES = 2**30
SECONDS = "0.2"
THREADS = 8


def tool(title: str, script: str, *arguments: str) -> list[Tool]:
    """Empty if it is not installed."""
    environment = ENVIRONMENT if title == "Adjoin" else ENVIRONMENT | PEER_ENVIRONMENT
    command = [sys.executable, str(BENCH / script), *arguments]
    return [Tool(title, THREADS, command, environment)] if find_spec(MODULES[title]) else []


def copy_bandwidth() -> float | None:
    """In bytes read and written, a second."""
    tools = tool("PyTorch", "peers/torch_copy.py", str(COPIED_BYTES), SECONDS)
    return 2 * COPIED_BYTES / measure(tools, 1)["PyTorch", THREADS].seconds if tools else None


def run_network(name: str) -> Row:
    tools = [
        *tool("PyTorch", "peers/torch_networks.py", name, SECONDS, "eager"),
        *tool("torch.compile", "peers/torch_networks.py", name, SECONDS, "compiled"),
        *tool("JAX", "peers/jax_networks.py", name, SECONDS),
        *tool("Adjoin", "networks.py", name, SECONDS),
    ]
    return Row(name, "", measure(tools, 1, NETWORK_SLACK, is_f32=True), {})


def run_program(name: str) -> Row:
    tools = [
        each for title in ("JAX", "Adjoin") for each in tool(title, "run_program.py", name, SECONDS)
    ]
    return Row(name, "", measure(tools, 1), {})


def time_operations(title: str, names: list[str]) -> dict[str, tuple[Any, Measurement]]:
    """The summary of each operation's results, and its times. A failure leaves out the rest."""
    found = {}
    for each in tool(title, "gpu_operations.py", SECONDS, *names) if names else []:
        with tempfile.TemporaryDirectory() as cache:
            environment = environment_of(each) | {"ADJOIN_CACHE_DIR": cache}
            process = subprocess.run(
                each.command, stdout=subprocess.PIPE, env=environment, check=False
            )
        lines = map(json.loads, process.stdout.splitlines())
        for name, result, fastest, rest in zip(names, lines, lines, lines, strict=False):
            seconds = fastest["nanoseconds"] / 1e9
            found[name] = result, Measurement(seconds, seconds + rest["nanoseconds"] / 1e9, 0)
    return found


def operation_row(name: str, runs: dict[str, dict[str, tuple[Any, Measurement]]]) -> Row:
    if name not in runs["Adjoin"]:
        raise BenchmarkError("Adjoin did not get this far")
    found = {title: run[name] for title, run in runs.items() if name in run}
    if "JAX" in found:
        for theirs, ours in zip(found["JAX"][0], found["Adjoin"][0], strict=True):
            require_agreement("Adjoin", theirs, ours, F32_TOLERANCE, 0)
    return Row(name, "", {(title, THREADS): times for title, (_, times) in found.items()}, {})


def columns(bandwidth: float | None) -> list[report.Column]:
    def share_of_bandwidth(row: Row) -> str:
        workload = norms(GPU_NORM_BATCHES).get(row.name)
        found = report.find(row.derivative, "Adjoin")
        if not (workload and found and bandwidth):
            return ""
        return f"{workload.bytes_moved / found.seconds / bandwidth:.0%}"

    return [
        ("On the GPU", lambda row: row.name),
        *((name, report.figure(name, None, "seconds", 1e3)) for name in TUNED_PEERS),
        ("Ours", report.figure("Adjoin", None, "seconds", 1e3)),
        ("x torch.compile", report.ratio("torch.compile", None)),
        ("x JAX", report.ratio("JAX", None)),
        ("Of copy bandwidth", share_of_bandwidth),
        ("First call, JAX", report.figure("JAX", None, "first_call_seconds", 1e3)),
        ("Ours", report.figure("Adjoin", None, "first_call_seconds", 1e3)),
        ("Ours, cached", report.figure("Adjoin", None, "cached_call_seconds", 1e3)),
    ]


def main(text: str = "") -> int:
    print(subprocess.getoutput("nvidia-smi --query-gpu=name,driver_version --format=csv,noheader"))
    bandwidth = copy_bandwidth()
    if bandwidth:
        print(f"A copy moves {bandwidth / 1e9:.0f} GB/s")
    operations = [name for name in OPERATIONS if text in name]
    runs = {title: time_operations(title, operations) for title in ("JAX", "Adjoin")}
    rows: dict[str, Callable[[str], Row]] = {
        **dict.fromkeys(operations, partial(operation_row, runs=runs)),
        "simulations": run_program,
        **dict.fromkeys(WORKLOADS, run_network),
    }
    headings = columns(bandwidth)
    print("", report.heading(headings), sep="\n")
    status = 0
    for name in (name for name in rows if text in name):
        try:
            print(report.table_row(headings, rows[name](name)))
        except BenchmarkError as error:
            print(report.line([name, f"FAILED: {error}"]))
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
