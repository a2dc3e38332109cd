"""Runs one pass test: a file of IR whose comments say what `adjoin opt` must make of it.

    // RUN: a,b,c           the passes; the lines below it apply to their output
    // CHECK: text          occurs, after the previous CHECK's match
    // CHECK-NOT: text      occurs nowhere
    // CHECK-COUNT-n: text  occurs exactly n times

A file may have several RUN lines. Text is literal, but for {{regular expressions}}.
In a file that is named after a pass, the checks must also fail without that pass.
"""

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

DIRECTIVE = re.compile(r"//\s*(RUN|CHECK[\w-]*):(.*)")


@dataclass
class Check:
    line: int
    text: str
    count: int | None  # None for a CHECK, which must come in order.

    def pattern(self) -> re.Pattern[str]:
        parts = re.split(r"\{\{(.*?)\}\}", self.text)
        pieces = (f"(?:{part})" if i % 2 else re.escape(part) for i, part in enumerate(parts))
        return re.compile("".join(pieces), re.MULTILINE)


@dataclass
class Run:
    passes: list[str]
    checks: list[Check] = field(default_factory=list)


def expected_count(directive: str) -> int | None:
    if directive == "CHECK":
        return None
    if directive == "CHECK-NOT":
        return 0
    if counted := re.fullmatch(r"CHECK-COUNT-(\d+)", directive):
        return int(counted[1])
    raise ValueError(f"unknown directive {directive}")


def read_runs(source: str) -> list[Run]:
    runs: list[Run] = []
    for number, line in enumerate(source.splitlines(), 1):
        if not (match := DIRECTIVE.search(line)):
            continue
        directive, text = match[1], match[2].strip()
        if directive == "RUN":
            runs.append(Run(re.findall(r"[^,\s]+", text)))
        elif not runs or not text:
            raise ValueError(f"line {number}: a check needs text, and a RUN line before it")
        else:
            runs[-1].checks.append(Check(number, text, expected_count(directive)))
    if not runs or not all(run.checks for run in runs):
        raise ValueError("a test needs a RUN line, and each RUN line needs a check")
    return runs


def failures(checks: list[Check], output: str) -> list[str]:
    found = []
    position = 0
    for check in checks:
        if check.count is not None:
            count = len(check.pattern().findall(output))
            if count != check.count:
                found.append(
                    f"{check.line}: '{check.text}' occurs {count} times, not {check.count}"
                )
        elif match := check.pattern().search(output, position):
            position = match.end()
        else:
            found.append(f"{check.line}: '{check.text}' does not occur after the previous match")
    return found


def optimised(adjoin: Path, file: Path, passes: list[str]) -> str:
    options = ["--passes", ",".join(passes)] if passes else []
    # Every processor has vectors of this width, so the schedule is the same on all of them.
    environment = os.environ | {"ADJOIN_VECTOR_BITS": "128"}
    result = subprocess.run(
        [adjoin, "opt", file, *options],
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        raise ValueError(f"`adjoin opt` ended with status {result.returncode}")
    return result.stdout


def passes_test(adjoin: Path, file: Path, run: Run) -> bool:
    output = optimised(adjoin, file, run.passes)
    problems = failures(run.checks, output)
    for problem in problems:
        print(f"{file}:{problem}")
    if problems:
        print(f"The output of {','.join(run.passes)}:\n{output}")
        return False
    subject = file.stem.replace("_", "-")
    others = [name for name in run.passes if name != subject]
    if others != run.passes and not failures(run.checks, optimised(adjoin, file, others)):
        print(f"{file}: the checks hold without {subject}, so they do not test it")
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("adjoin", type=Path, help="the adjoin program")
    parser.add_argument("file", type=Path)
    args = parser.parse_args()
    try:
        runs = read_runs(args.file.read_text())
        outcomes = [passes_test(args.adjoin, args.file, run) for run in runs]
    except (OSError, ValueError, re.error) as error:
        print(f"{args.file}: {error}")
        return 1
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
