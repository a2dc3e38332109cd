"""Packs the GPU kit, and runs it with the simulator as the driver and with nothing else to help."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = os.environ["ADJOIN_BUILD"]
DRIVER = {"LD_LIBRARY_PATH": str(Path(os.environ["ADJOIN_SIMULATOR"]).parent)}


class Kit(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.kit = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="a kit ")))
        pack = [sys.executable, ROOT / "scripts/gpu_kit/pack.py", "--build", BUILD, "--quick"]
        subprocess.run([*pack, cls.kit], check=True)

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_kit(self, script, *arguments, environment):
        command = [sys.executable, script, *arguments, "--output", "found"]
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False
        )

    def found(self, name):
        return (self.folder / "found" / name).read_text()

    def test_its_stages_pass_with_its_own_libraries(self):
        only = ["--only", "Device"]
        process = self.run_kit(
            self.kit / "run.py", "smoke", "tests", "sanitizer", *only, environment=DRIVER
        )
        self.assertEqual(process.returncode, 0, process.stdout + process.stderr)
        self.assertRegex(self.found("smoke.log"), r"adjoin-gpu-kit-\w+/lib/libadjoin.so")
        self.assertNotIn(f"{BUILD}/lib", self.found("smoke.log"))
        self.assertNotIn(f"{sys.prefix}/lib/libadjoin", self.found("smoke.log"))
        self.assertRegex(self.found("tests.log"), r"PASSED  \] [1-9]")
        self.assertIn("tests: test_cuda: passed", self.found("summary.txt"))
        self.assertIn("sanitizer: skipped", self.found("summary.txt"))

    def test_it_goes_on_past_a_failure(self):
        no_gpu = {"CUDA_VISIBLE_DEVICES": ""}
        arguments = ["smoke", "benchmark", "--only", "column_sums"]
        process = self.run_kit(self.kit / "run.py", *arguments, environment=no_gpu)
        self.assertEqual(process.returncode, 1)
        self.assertIn('the device "cuda" cannot be used', self.found("smoke.log"))
        self.assertIn("| column_sums | FAILED", self.found("benchmark.log"))

    def test_a_cut_archive_is_named(self):
        archive = "adjoin-gpu-kit.tar.xz"
        (self.folder / archive).write_bytes((self.kit / archive).read_bytes()[:100_000])
        process = self.run_kit(shutil.copy(self.kit / "run.py", self.folder), environment=DRIVER)
        self.assertIn(f"{archive} could not be unpacked", process.stderr)


if __name__ == "__main__":
    unittest.main()
