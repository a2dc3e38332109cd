"""The package, installed into a plain virtual environment of the system's Python.

`./dev check-wheel` runs it. With ADJOIN_PEERS_VENV set to a folder, it also installs JAX, PyTorch
and Numba there, which is several gigabytes, and tries the wheel beside them.
"""

import email
import functools
import os
import subprocess
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path

from strangers import BesideStrangers

ROOT = Path(__file__).resolve().parents[2]
SYSTEM_PYTHON = os.environ.get("ADJOIN_SYSTEM_PYTHON", "/usr/bin/python3")
TOOLS = Path(os.environ["ADJOIN_PACKAGING_TOOLS"])
PLAIN = {"PATH": "/usr/bin:/bin"}
FOR_PIP = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "ADJOIN_BUILD_DIR")}

# Each compiles, and uses its library's threads and BLAS.
WORK = {
    "adjoin": """
import adjoin as aj
import numpy as np
a = np.full((400, 400), 0.5)
assert aj.jit(aj.grad(lambda a: aj.sum(aj.square(a @ a))))(a)[0, 0] == 80000
assert abs(aj.linalg.solve(a + np.eye(400), np.ones(400))[0] - 1 / 201) < 1e-12
assert aj.jit(lambda a: a @ a)(a.astype(np.float32))[0, 0] == 100
try:
    aj.jit(lambda x, i: x[i])(a, 400)
    raise SystemExit("an index out of range went unnoticed")
except IndexError:
    pass
""",
    "jax": """
import jax
assert jax.jit(lambda a: (a @ a).sum())(jax.numpy.ones((200, 200))) == 200**3
""",
    "torch": """
import torch
assert (torch.ones(200, 200) @ torch.ones(200, 200)).sum() == 200**3
assert torch.ones(10**6).double().sum() == 10**6
""",
    "numba": """
import numba, numpy
assert numba.njit(parallel=True)(lambda x: (x + 1).sum())(numpy.ones(10**5)) == 2 * 10**5
""",
}
ONNX_WORK = f"""
model = aj.onnx.load({str(ROOT / "tests/programs/user_project/square.onnxtxt")!r})
assert model.run(dict(x=3.0))["y"] == 9
"""
GUEST = """
import adjoin as aj
def mixed(a):
    narrow = a.astype(aj.float32)
    return aj.mean(a @ a) + (narrow @ narrow)[0, 0] + aj.sum(aj.linalg.inv(a + aj.eye(400))) * 201
work = lambda: aj.jit(mixed, threads=2)(aj.full((400, 400), 0.5))
sum_over_ranks = lambda: aj.distributed.all_sum(1.0 + aj.distributed.rank())
"""
SHARING = {
    "jax": "import jax; theirs = jax.dlpack.from_dlpack(x)",
    "torch": "import torch; theirs = torch.from_dlpack(x)",
}


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


class Installed(BesideStrangers, unittest.TestCase):
    loads_adjoin = GUEST

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        version = output_of(
            SYSTEM_PYTHON, "-c", "import sys; print(*sys.version_info[:2], sep='.')"
        )
        output_of(ROOT / "dev", "wheel", version.strip(), cls.folder, env=FOR_PIP)
        (cls.wheel,) = cls.folder.glob("*manylinux_2_35_x86_64.whl")
        output_of(TOOLS / "pyproject-build", "--sdist", "--outdir", cls.folder, ROOT, env=FOR_PIP)
        (cls.sdist,) = cls.folder.glob("*.tar.gz")

    @classmethod
    @functools.cache
    def venv_of_the_wheel(cls):
        return cls.install(cls.folder / "from-wheel", cls.wheel)

    @property
    def python(self):
        return self.venv_of_the_wheel() / "bin/python"

    @staticmethod
    def install(venv, *requirements):
        if not (venv / "bin/pip").exists():
            output_of(SYSTEM_PYTHON, "-m", "venv", venv, env=PLAIN)
        output_of(venv / "bin/pip", "install", "--quiet", *requirements, env=FOR_PIP, cwd="/")
        return venv

    def run_python(self, venv, script):
        environment = {**PLAIN, "HOME": str(self.folder)}
        return output_of(venv / "bin/python", "-c", script, env=environment, cwd="/", timeout=600)

    def check_works_alone(self, venv):
        script = WORK["adjoin"] + ONNX_WORK
        maps = self.run_python(venv, script + "print(open('/proc/self/maps').read())")
        for library in {line.split()[-1] for line in maps.splitlines() if ".so" in line}:
            self.assertTrue(library.startswith((str(venv), "/usr/", "/lib")), library)
        self.assertRegex(output_of(venv / "bin/adjoin", "--version", env=PLAIN), r"^adjoin \d")

    def test_the_wheel_is_small_and_complete(self):
        print(f"\n{self.wheel.name}: {self.wheel.stat().st_size / 1e6:.1f} MB")
        self.assertLess(self.wheel.stat().st_size, 80e6)
        with zipfile.ZipFile(self.wheel) as archive:
            names = "\n".join(archive.namelist())
        licences = ("LICENSE", "libopenblas/LICENSE", "gcc-runtime/COPYING3")
        for part in ("py.typed", "_core.pyi", *(f".dist-info/licenses/{f}" for f in licences)):
            self.assertIn(part, names)
        # auditwheel makes this folder for any library that the installation failed to bundle.
        self.assertNotIn("adjoin.libs", names)

    def test_the_metadata_meets_the_specification(self):
        output_of(TOOLS / "twine", "check", "--strict", self.wheel, self.sdist, env=PLAIN)
        stem = self.sdist.name.removesuffix(".tar.gz")
        with zipfile.ZipFile(self.wheel) as wheel, tarfile.open(self.sdist) as sdist:
            text = wheel.read(f"{stem}.dist-info/METADATA")
            self.assertEqual(text, sdist.extractfile(f"{stem}/PKG-INFO").read())
        fields = email.message_from_bytes(text)
        self.assertGreaterEqual(tuple(map(int, fields["Metadata-Version"].split("."))), (2, 4))
        self.assertEqual(fields["License-Expression"], "Apache-2.0")
        self.assertEqual(fields.get_all("License-File"), ["LICENSE"])

    def test_the_wheel_works_alone(self):
        self.check_works_alone(self.venv_of_the_wheel())

    def test_pip_builds_the_source_distribution(self):
        self.check_works_alone(self.install(self.folder / "from-sdist", self.sdist))

    def test_pip_builds_the_last_commit_from_its_git_url(self):
        self.check_works_alone(self.install(self.folder / "from-git", f"git+{ROOT.as_uri()}"))

    def import_seconds(self, venv, name):
        script = f"from time import time; start = time(); import {name}; print(time() - start)"
        return min(float(self.run_python(venv, script)) for _ in range(3))

    @unittest.skipUnless("ADJOIN_PEERS_VENV" in os.environ, "ADJOIN_PEERS_VENV is not set")
    def test_the_wheel_works_beside_its_peers(self):
        peers = [name for name in WORK if name != "adjoin"]
        venv = self.install(Path(os.environ["ADJOIN_PEERS_VENV"]).resolve(), *peers)
        self.install(venv, "--force-reinstall", "--no-deps", self.wheel)
        for peer in peers:
            for first, second in ((peer, "adjoin"), ("adjoin", peer)):
                with self.subTest(first=first, second=second):
                    self.run_python(venv, WORK[first] + WORK[second] + WORK[first])
        for peer, share in SHARING.items():
            with self.subTest(shares_with=peer):
                script = "import adjoin as aj, numpy; x = aj.ones(100, aj.float32)\n" + share
                self.run_python(venv, script + "\nassert numpy.shares_memory(aj.view(theirs), x)")
        seconds = {name: self.import_seconds(venv, name) for name in WORK}
        print("\nimport:", ", ".join(f"{name} {time:.2f} s" for name, time in seconds.items()))
        self.assertEqual(min(seconds, key=seconds.get), "adjoin")


if __name__ == "__main__":
    unittest.main()
