"""Compiles and times kernels on request, under the library that BENCH_LIBRARY names: FILE...

Requests and replies are lines of JSON. `{"case": NAME}` compiles a case and runs it once, and
`{"seconds": S}` times that case for so long.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from everyday.kernel import Case, digest, load_cases
from everyday.libraries import Library, library_named


def prepare(xp: Library, case: Case) -> Callable[[], Any]:
    given = case.kernel.arguments()
    function = partial(case.kernel.function, xp)

    def loss(*arguments: Any) -> Any:
        return xp.sum(function(*arguments) ** 2)

    floats = tuple(k for k, argument in enumerate(given) if argument.dtype.kind == "f")
    compiled = xp.jit(xp.grad(loss, floats) if case.is_gradient else function)
    arguments = [xp.asarray(argument) for argument in given]
    return lambda: xp.finish(compiled(*arguments))


def first_call(xp: Library, run: Callable[[], Any]) -> dict[str, Any]:
    start = time.perf_counter()
    result = run()
    return {"seconds": time.perf_counter() - start, "digest": digest(xp.tree.leaves(result))}


def fastest_call(run: Callable[[], Any], seconds: float) -> dict[str, Any]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return {"seconds": min(times)}


def main(files: list[str]) -> None:
    # What a kernel prints must not be taken for a reply.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    cases = load_cases(map(Path, files))
    xp = library_named(os.environ.get("BENCH_LIBRARY", "adjoin"))
    # Starting the compiler is no part of any case's first call.
    xp.finish(xp.jit(xp.sin)(xp.ones(8)))
    for request in map(json.loads, sys.stdin):
        try:
            if "case" in request:
                run = prepare(xp, cases[request["case"]])
                reply = first_call(xp, run)
            else:
                reply = fastest_call(run, request["seconds"])
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
