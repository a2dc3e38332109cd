"""Writes the GPU kit: one archive, and the script that unpacks and runs it."""

import argparse
import io
import lzma
import shutil
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

MOST_BYTES = 55 * 2**20
# Parts are compressed on a thread each. Streams of xz, end to end, are one file.
PART_BYTES = 48 * 2**20


def gather(build: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder, io.BytesIO() as file:
        for component in ("runtime", "gpu-kit"):
            command = ["cmake", "--install", str(build), "--strip", "--component", component]
            subprocess.run([*command, "--prefix", folder], check=True, stdout=subprocess.DEVNULL)
        with tarfile.open(fileobj=file, mode="w") as archive:
            archive.add(folder, ".")
        return file.getvalue()


def compress(data: bytes, level: int) -> bytes:
    filters = [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": level}]
    parts = [data[start : start + PART_BYTES] for start in range(0, len(data), PART_BYTES)]
    with ThreadPoolExecutor() as threads:
        return b"".join(threads.map(partial(lzma.compress, filters=filters), parts))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev gpu-kit", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--quick", action="store_true", help="compress less, and allow any size")
    args = parser.parse_args()
    archive = compress(gather(args.build), 0 if args.quick else 6)
    size = f"{len(archive) / 2**20:.1f} MiB"
    if len(archive) > MOST_BYTES and not args.quick:
        sys.exit(f"The kit would take {size}, and must fit in {MOST_BYTES // 2**20} MiB.")
    args.folder.mkdir(parents=True, exist_ok=True)
    (args.folder / "adjoin-gpu-kit.tar.xz").write_bytes(archive)
    shutil.copy(Path(__file__).with_name("run.py"), args.folder)
    print(f"Wrote {size}. On the GPU's machine: python3 {args.folder / 'run.py'} --output FOLDER")


if __name__ == "__main__":
    main()
