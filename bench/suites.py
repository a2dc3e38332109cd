"""The suites of whole programs: which tools run each case, and with which commands."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gradbench_inputs import PROBLEMS
from measure import BenchmarkError, Results, Tool, measure

BENCH = Path(__file__).resolve().parent
PEERS_PYTHON = [str(BENCH.parent / "dev"), "peers", "python"]
JAX_PYTHON = [str(BENCH.parent / "dev"), "jax", "python"]
# Without SLEEF, conda-forge's torch.compile falls back to scalar code.
WITH_SLEEF = 'LD_PRELOAD=$CONDA_PREFIX/lib/libsleef.so exec python "$@"'
COMPILING_PYTHON = [*PEERS_PYTHON[:-1], "sh", "-c", WITH_SLEEF, "sh"]
PROGRAMS = [
    "pendulum",
    "adaptive_ode",
    "arm",
    "kalman",
    "hierarchical",
    "forces",
    "monte_carlo",
    "stencil",
    "alignment",
    "hessian_product",
]
# Their results are where a descent stopped, which rounding moves.
DESCENTS: dict[str, dict[str, object]] = {"particle": {"w": 0.0}, "saddle": {"start": [1.0, 1.0]}}
DESCENT_SLACK = 1e-4
# The bias of an attention's keys has a gradient of zero, and so is only rounding.
NETWORK_SLACK = 1e-4
MODES = ("ff", "fr", "rf", "rr")


@dataclass(frozen=True)
class Settings:
    manual: Path | None
    has_peers: bool
    threads: list[int]
    passes: int
    seconds: float
    # Which everyday kernels to time: patterns of their names, and files in place of the project's.
    cases: Sequence[str] = ()
    kernels: Sequence[Path] = ()
    # Where charts go.
    output: Path | None = None
    xad: Path | None = None


@dataclass(frozen=True)
class Row:
    name: str
    size: str
    derivative: Results
    function: Results


def jax_tool(threads: int, script: list[str]) -> Tool:
    environment = {"BENCH_LIBRARY": "jax", "JAX_PLATFORMS": "cpu", "PYTHONPATH": str(BENCH)}
    return Tool("JAX", threads, JAX_PYTHON + script, environment)


def jax_version() -> str:
    """Also installs JAX, if this is its first use."""
    script = "from importlib.metadata import version; print(version('jax'))"
    found = subprocess.run([*JAX_PYTHON, "-c", script], stdout=subprocess.PIPE, check=False)
    if found.returncode != 0:
        raise BenchmarkError("JAX could not be installed")
    return found.stdout.decode().strip()


def protocol_tool(module: str, function: str, text: str, threads: int) -> Tool:
    header = json.dumps({"id": 0, "kind": "evaluate", "module": module, "function": function})
    message = f'{header[:-1]}, "input": {text}}}\n'
    return Tool("Adjoin", threads, ["adjoin-gradbench"], message=message)


def run_gradbench(module: str, size: str, settings: Settings) -> Row:
    problem = PROBLEMS[module]
    text = json.dumps(problem.input(size) | {"min_runs": 2, "min_seconds": settings.seconds})
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "input.json"
        file.write_text(text)

        def by_hand(function: str) -> list[Tool]:
            if not settings.manual:
                return []
            return [Tool("C++", 1, [str(settings.manual / module), str(file), function])]

        # The hand-written ode gradient is a formula for the exact solution, and runs no solver.
        tools = [] if module == "ode" else by_hand(problem.derivative)
        if settings.has_peers and module != "det":
            script = [str(BENCH / "peers/jax_gradbench.py"), module, str(file), problem.derivative]
            tools += [jax_tool(1, script)]
        tools += [protocol_tool(module, problem.derivative, text, n) for n in settings.threads]
        plain = [protocol_tool(module, problem.function, text, 1), *by_hand(problem.function)]
        derivative = measure(tools, settings.passes)
        return Row(module, problem.describe(size), derivative, measure(plain, settings.passes))


def run_descent(module: str, mode: str, settings: Settings) -> Row:
    """Every mode is compared with forward over forward on dual numbers."""
    text = json.dumps(DESCENTS[module] | {"min_runs": 2, "min_seconds": settings.seconds})
    duals = Tool("C++", 1, ["adjoin-by-hand", module, str(settings.seconds)])
    tools = [duals, protocol_tool(module, mode, text, 1)]
    return Row(module, mode, measure(tools, settings.passes, DESCENT_SLACK), {})


def run_program(name: str, settings: Settings) -> Row:
    arguments = [name, str(settings.seconds)]
    script = [str(BENCH / "run_program.py"), *arguments]
    tools = [Tool("C++", 1, ["adjoin-by-hand", *arguments])] if name == "pendulum" else []
    if settings.has_peers:
        tools += [jax_tool(max(settings.threads), script)]
    if settings.has_peers and name == "pendulum":
        casadi = [*PEERS_PYTHON, str(BENCH / "peers/casadi_pendulum.py"), str(settings.seconds)]
        tools += [Tool("CasADi", 1, casadi, {"PYTHONPATH": str(BENCH)})]
    tools += [Tool("Adjoin", n, [sys.executable, *script]) for n in settings.threads]
    return Row(name, "", measure(tools, settings.passes), {})


def run_network(name: str, settings: Settings) -> Row:
    arguments = [name, str(settings.seconds)]
    threads = max(settings.threads)
    tools = []
    if settings.has_peers:
        path = {"PYTHONPATH": str(BENCH)}
        jax = [str(BENCH / "peers/jax_networks.py"), *arguments]
        torch = [str(BENCH / "peers/torch_networks.py"), *arguments]
        compiled = [*COMPILING_PYTHON, *torch, "compiled"]
        tools += [
            Tool("PyTorch", threads, [*PEERS_PYTHON, *torch, "eager"], path),
            Tool("torch.compile", threads, compiled, path),
            jax_tool(threads, jax),
        ]
    tools += [Tool("Adjoin", threads, [sys.executable, str(BENCH / "networks.py"), *arguments])]
    return Row(name, "", measure(tools, settings.passes, NETWORK_SLACK, is_f32=True), {})
