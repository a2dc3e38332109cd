"""Builds the Python package for pip (PEP 517), with the pinned toolchain that `./dev` installs.

pip calls the hooks, which run `./dev wheel`. That builds, and then runs this file to pack.
"""

import argparse
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
VERSION = re.findall(r"project\(adjoin VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
# The oldest systems whose C++ library is as new as GCC 12's.
PLATFORM = "manylinux_2_35_x86_64"

# The toolchain's packages whose code is in the wheel.
BUNDLED_PACKAGES = (
    "cli11 dlpack fmt libabseil libjpeg-turbo libonnx libopenblas libpng libprotobuf libzlib "
    "llvm-openmp llvmdev nanobind onednn simdjson unordered_dense zstd"
)


def _tag(python: str) -> str:
    abi = "cp" + python.replace(".", "")
    return f"{abi}-{abi}-{PLATFORM}"


def _metadata() -> str:
    fields = [
        "Metadata-Version: 2.1",
        "Name: adjoin",
        f"Version: {VERSION}",
        f"Summary: {PROJECT['description']}",
        f"License: {PROJECT['license']}",
        f"Requires-Python: {PROJECT['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in PROJECT["dependencies"]),
        "Description-Content-Type: text/markdown",
    ]
    return "\n".join([*fields, "", (ROOT / PROJECT["readme"]).read_text(encoding="utf-8")])


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Any = None) -> str:
    folder = Path(metadata_directory) / f"adjoin-{VERSION}.dist-info"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "METADATA").write_text(_metadata(), encoding="utf-8")
    scripts = "".join(f"{name} = {target}\n" for name, target in PROJECT["scripts"].items())
    (folder / "entry_points.txt").write_text(f"[console_scripts]\n{scripts}")
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    if sys.implementation.name != "cpython" or sys.abiflags:
        sys.exit("adjoin: the package needs an ordinary build of CPython, with the GIL")
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    # pip's isolation would hide the toolchain's own packages from the toolchain's Python.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([ROOT / "dev", "wheel", python, wheel_directory], env=environment, check=True)
    return f"adjoin-{VERSION}-{_tag(python)}.whl"


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    """The files that git tracks."""
    stem = f"adjoin-{VERSION}"
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    metadata = _metadata().encode()
    with tarfile.open(Path(sdist_directory) / f"{stem}.tar.gz", "w:gz") as archive:
        for name in filter(None, tracked.split("\0")):
            archive.add(ROOT / name, f"{stem}/{name}")
        entry = tarfile.TarInfo(f"{stem}/PKG-INFO")
        entry.size = len(metadata)
        archive.addfile(entry, io.BytesIO(metadata))
    return f"{stem}.tar.gz"


def _licences_of(package: str) -> Path:
    """Conda keeps them with the unpacked package, and not in the environment."""
    record = next((Path(sys.prefix) / "conda-meta").glob(f"{package}-[0-9]*.json"))
    folder = Path(json.loads(record.read_text())["extracted_package_dir"]) / "info/licenses"
    if not folder.is_dir():
        sys.exit(f"adjoin: {folder} is gone; remove {sys.prefix}, and it will be installed again")
    return folder


def _copy_licences(folder: Path) -> None:
    for package in BUNDLED_PACKAGES.split():
        shutil.copytree(_licences_of(package), folder / package)
    shutil.copy(ROOT / "LICENSE", folder)
    # libgfortran is under the GPL 3 with GCC's exception, and libquadmath under the LGPL. Their
    # packages leave out the two texts, which the linker's has.
    gcc = shutil.copytree(Path(sys.prefix) / "share/licenses/libgfortran", folder / "gcc-runtime")
    for name in ("COPYING3", "COPYING.LIB"):
        shutil.copy(_licences_of("ld_impl_linux-64") / name, gcc)


def pack(build: Path, python: str, destination: Path) -> None:
    with tempfile.TemporaryDirectory() as staging:
        for component in ("runtime", "python"):
            command = ["cmake", "--install", str(build), "--strip", "--component", component]
            subprocess.check_output([*command, "--prefix", f"{staging}/adjoin"])
        info = Path(staging) / prepare_metadata_for_build_wheel(staging)
        (info / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: adjoin\nRoot-Is-Purelib: false\nTag: {_tag(python)}\n"
        )
        _copy_licences(info / "licenses")
        destination.mkdir(parents=True, exist_ok=True)
        subprocess.check_output([sys.executable, "-m", "wheel", "pack", staging, "-d", destination])
    print(destination / f"adjoin-{VERSION}-{_tag(python)}.whl")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Packs a finished build as a wheel.")
    parser.add_argument("build", type=Path)
    parser.add_argument("python", help="the version that the build's module is for, such as 3.11")
    parser.add_argument("destination", type=Path)
    pack(**vars(parser.parse_args()))
