"""Times a function in this process, and prints it as GradBench's hand-written programs do."""

import json
import os
import time
from collections.abc import Callable
from typing import Any

#: Where every tool is to run: "cpu" or "cuda".
DEVICE = os.environ.get("BENCH_DEVICE", "cpu")


def report(run: Callable[[], Any], to_json: Callable[[Any], Any], min_seconds: float) -> None:
    """Prints the result, and then the time of the fastest run and what the first took beyond it."""
    times: list[int] = []
    result = None
    while len(times) < 3 or sum(times[1:]) < min_seconds * 1e9:
        result = None  # So that the run can reuse the memory of the one before.
        start = time.perf_counter_ns()
        result = run()
        times.append(time.perf_counter_ns() - start)
    print(json.dumps(to_json(result)))
    print(json.dumps({"name": "evaluate", "nanoseconds": min(times)}))
    print(json.dumps({"name": "compile", "nanoseconds": times[0] - min(times)}))
