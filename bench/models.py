"""Times three published models from their ONNX files, beside ONNX Runtime and PyTorch.

    ./dev build && ./dev exec python bench/models.py [NAME ...]

The first run downloads and exports the models, into $ADJOIN_MODELS.
"""

import argparse
import os
import subprocess

from main import processor
from measure import Results, Tool, measure
from real_models import NAMES
from suites import BENCH, COMPILING_PYTHON, PEERS_PYTHON

TASKS = {
    "inference": ["ONNX Runtime", "Adjoin, fixed sizes", "Adjoin"],
    "gradient": ["PyTorch", "torch.compile", "Adjoin, dynamic sizes", "Adjoin"],
}


def measure_task(name: str, task: str, options: argparse.Namespace) -> Results:
    tools = []
    for tool in TASKS[task]:
        python = COMPILING_PYTHON if tool == "torch.compile" else PEERS_PYTHON
        settings = map(str, (options.batch, options.tokens, options.seconds))
        command = [*python, str(BENCH / "run_model.py"), name, task, tool, *settings]
        if tool not in options.without:
            tools.append(Tool(tool, options.threads, command))
    return measure(tools, options.passes, is_f32=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--passes", type=int, default=2, help="fresh processes for each tool")
    parser.add_argument("--seconds", type=float, default=1.5, help="to time in each")
    parser.add_argument("--without", action="append", default=[], metavar="TOOL")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no model {unknown.pop()}")
    subprocess.run([*PEERS_PYTHON, BENCH / "real_models.py"], check=True, stdout=subprocess.DEVNULL)

    print(
        f"{processor()}, {options.threads} threads, "
        f"batch {options.batch}, {options.tokens} tokens\n"
    )
    print("| Model | Task | Tool | Time, ms | Over the first tool's | Start-up, s | Peak, MB |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for name in options.names or NAMES:
        for task in TASKS:
            results = measure_task(name, task, options)
            baseline = next(iter(results.values())).seconds
            for (tool, _), got in results.items():
                print(
                    f"| {name} | {task} | {tool} | {got.seconds * 1e3:.0f} | "
                    f"{got.seconds / baseline:.2f} | {got.first_call_seconds - got.seconds:.1f} | "
                    f"{got.peak_bytes / 1e6:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
