#!/usr/bin/env python3
"""Unpacks the GPU kit that lies beside this script, and runs it. --help lists its stages."""

import platform
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ARCHIVE = Path(__file__).with_name("adjoin-gpu-kit.tar.xz")


def main() -> int:
    if sys.version_info[:2] != (3, 12) or platform.machine() != "x86_64":
        found = f"{platform.python_version()} on {platform.machine()}"
        sys.exit(f"The kit needs Python 3.12 on x86_64, and this is {found}.")
    with tempfile.TemporaryDirectory(prefix="adjoin-gpu-kit-") as folder:
        try:
            with tarfile.open(ARCHIVE) as archive:
                archive.extractall(folder, filter="data")
        except (OSError, EOFError, tarfile.TarError) as error:
            sys.exit(f"{ARCHIVE} could not be unpacked: {error}")
        return subprocess.call(
            [sys.executable, f"{folder}/scripts/gpu_kit/stages.py", *sys.argv[1:]]
        )


if __name__ == "__main__":
    sys.exit(main())
