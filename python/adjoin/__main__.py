"""Runs the `adjoin` program that a wheel brings."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("bin") / "adjoin"
    if not program.exists():
        sys.exit("adjoin: only an installed wheel has the program; in a checkout, use ./dev exec")
    os.execv(program, ["adjoin", *sys.argv[1:]])


if __name__ == "__main__":
    main()
