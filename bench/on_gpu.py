"""The networks and a batch of simulations on a GPU, beside PyTorch and JAX."""

import subprocess
from collections.abc import Iterator

import report
from measure import TUNED_PEERS, BenchmarkError, Tool, measure
from network_inputs import GPU_NORM_BATCHES, WORKLOADS, norms
from suites import BENCH, NETWORK_SLACK, Row, Settings

PEERS_PYTHON = [str(BENCH.parent / "dev"), "gpu-peers", "python"]
# The peers would otherwise multiply f32 matrices with 11 bits.
ENVIRONMENT = {"BENCH_DEVICE": "cuda", "NVIDIA_TF32_OVERRIDE": "0"}
COPIED_BYTES = 2**30


def ours(script: str, name: str, settings: Settings) -> Tool:
    command = [*PEERS_PYTHON, str(BENCH / script), name, str(settings.seconds)]
    return Tool("Adjoin", max(settings.threads), command, ENVIRONMENT)


def peer(title: str, settings: Settings, script: str, name: str, *mode: str) -> Tool:
    command = [*PEERS_PYTHON, str(BENCH / script), name, str(settings.seconds), *mode]
    own = {"PYTHONPATH": str(BENCH), "BENCH_LIBRARY": "jax", "JAX_PLATFORMS": "cuda"}
    return Tool(title, max(settings.threads), command, ENVIRONMENT | own)


def copy_bandwidth(settings: Settings) -> float:
    """In bytes read and written, a second."""
    tool = peer("Copy", settings, "peers/torch_copy.py", str(COPIED_BYTES))
    return 2 * COPIED_BYTES / measure([tool], settings.passes)["Copy", tool.threads].seconds


def run_network(name: str, settings: Settings) -> Row:
    tools = [
        peer("PyTorch", settings, "peers/torch_networks.py", name, "eager"),
        peer("torch.compile", settings, "peers/torch_networks.py", name, "compiled"),
        peer("JAX", settings, "peers/jax_networks.py", name),
        ours("networks.py", name, settings),
    ]
    return Row(name, "", measure(tools, settings.passes, NETWORK_SLACK, is_f32=True), {})


def run_program(name: str, settings: Settings) -> Row:
    tools = [peer("JAX", settings, "run_program.py", name), ours("run_program.py", name, settings)]
    return Row(name, "", measure(tools, settings.passes), {})


def columns(bandwidth: float) -> list[report.Column]:
    def share_of_bandwidth(row: Row) -> str:
        workload = norms(GPU_NORM_BATCHES).get(row.name)
        found = report.find(row.derivative, "Adjoin")
        return (
            f"{workload.bytes_moved / found.seconds / bandwidth:.0%}" if workload and found else ""
        )

    return [
        ("On the GPU", lambda row: row.name),
        *((name, report.figure(name, None, "seconds", 1e3)) for name in TUNED_PEERS),
        ("Ours", report.figure("Adjoin", None, "seconds", 1e3)),
        ("x torch.compile", report.ratio("torch.compile", None)),
        ("x JAX", report.ratio("JAX", None)),
        ("Of copy bandwidth", share_of_bandwidth),
        ("First call, JAX", report.figure("JAX", None, "first_call_seconds", 1e3)),
        ("Ours", report.figure("Adjoin", None, "first_call_seconds", 1e3)),
    ]


def table(settings: Settings) -> Iterator[str]:
    status, name = subprocess.getstatusoutput("nvidia-smi --query-gpu=name --format=csv,noheader")
    if status != 0:
        raise BenchmarkError("nvidia-smi finds no GPU")
    bandwidth = copy_bandwidth(settings)
    headings = columns(bandwidth)
    yield from (
        "",
        f"{name}; a copy moves {bandwidth / 1e9:.0f} GB/s",
        "",
        report.heading(headings),
    )
    yield report.table_row(headings, run_program("simulations", settings))
    for network in WORKLOADS:
        yield report.table_row(headings, run_network(network, settings))
