"""The `adjoin` program, and the runner of the pass tests that stands on it."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ADJOIN = os.environ["ADJOIN_PROGRAM"]
RUNNER = Path(__file__).parent.parent / "passes" / "check_ir.py"

SOURCE = """adjoin-ir 2

func @main(%0: f64) {
  %1: f64 = exp %0
  return %1
}
"""


def adjoin(*arguments, text=""):
    return subprocess.run(
        [ADJOIN, *arguments], input=text, capture_output=True, text=True, check=False
    )


class Opt(unittest.TestCase):
    def assert_fails(self, result, status, message):
        self.assertEqual(result.returncode, status)
        self.assertIn(message, result.stderr)
        self.assertEqual(result.stdout, "")

    def test_prints_standard_input_back(self):
        self.assertEqual(adjoin("opt", "-", text=SOURCE).stdout, SOURCE)

    def test_prints_locations_on_request(self):
        self.assertIn('at "<stdin>":4', adjoin("opt", "-", "--locations", text=SOURCE).stdout)

    def test_runs_passes_named_before_the_file(self):
        result = adjoin("opt", "--passes", "simplify,expand-math", "-", text=SOURCE)
        self.assertIn("= fma", result.stdout)

    def test_says_why_a_pass_does_not_apply(self):
        generic = SOURCE.replace("f64", "T0").replace(") {", ") <type_parameters=1> {")
        self.assert_fails(adjoin("opt", "-", "--passes", "jvp", text=generic), 1, "add a caller")
        caller = "func @f(%x: f32) {\n%y: f32 = call @main %x <types=[f32]>\nreturn %y\n}"
        result = adjoin("opt", "-", "--passes", "assign-buffers", text=generic + caller)
        self.assert_fails(result, 1, "use 'plan'")
        recursive = SOURCE.replace("exp", "call @main")
        result = adjoin("opt", "-", "--passes", "plan,jvp", text=recursive)
        self.assert_fails(result, 1, "must come before")

    def test_describes_itself(self):
        self.assertRegex(adjoin("--version").stdout, r"^adjoin \d+\.\d+\.\d+\n$")
        self.assertIn("opt", adjoin("--help").stdout)
        self.assertIn("--passes", adjoin("opt", "--help").stdout)
        self.assertIn("expand-math", adjoin("opt", "--list-passes").stdout)

    def test_every_pass_has_a_test_in_ir_text(self):
        listed = {line.split()[0] for line in adjoin("opt", "--list-passes").stdout.splitlines()}
        files = list(RUNNER.parent.parent.glob("*/*.ir"))
        named = {file.stem.replace("_", "-") for file in files}
        run = set(
            re.findall(r"^// RUN: ([\w-]+)", "".join(map(Path.read_text, files)), re.MULTILINE)
        )
        self.assertEqual(listed - named - run, set())

    def test_bad_usage_exits_with_2(self):
        self.assert_fails(adjoin(), 2, "subcommand")
        self.assert_fails(adjoin("opt"), 2, "FILE")
        self.assert_fails(adjoin("opt", "-", "--passes", "polish"), 2, "polish")

    def test_bad_input_exits_with_1(self):
        self.assert_fails(adjoin("opt", "-"), 1, "<stdin>:1: expected the line 'adjoin-ir 2'")
        wrong_type = SOURCE.replace("%1: f64", "%1: f32")
        self.assert_fails(adjoin("opt", "-", text=wrong_type), 1, "<stdin>:4: invalid `exp`")
        with tempfile.TemporaryDirectory() as folder:
            self.assert_fails(adjoin("opt", folder), 1, "Is a directory")
            self.assert_fails(adjoin("opt", f"{folder}/absent.ir"), 1, "No such file")


class PassTestRunner(unittest.TestCase):
    def accepts(self, *directives):
        with tempfile.NamedTemporaryFile("w", suffix=".ir") as file:
            file.write("".join(f"// {directive}\n" for directive in directives) + SOURCE)
            file.flush()
            command = [sys.executable, RUNNER, ADJOIN, file.name]
            return subprocess.run(command, capture_output=True, check=False).returncode == 0

    def test_accepts_what_holds(self):
        checks = ["CHECK: exp %{{\\d}}", "CHECK: return", "CHECK-NOT: log", "CHECK-COUNT-2: f64"]
        self.assertTrue(self.accepts("RUN:", *checks))

    def test_refuses_what_does_not(self):
        self.assertFalse(self.accepts("RUN:", "CHECK: return", "CHECK: exp"))
        self.assertFalse(self.accepts("RUN:", "CHECK-NOT: exp"))
        self.assertFalse(self.accepts("RUN:", "CHECK-COUNT-1: f64"))

    def test_refuses_a_test_that_checks_nothing(self):
        self.assertFalse(self.accepts())
        self.assertFalse(self.accepts("RUN:"))
        self.assertFalse(self.accepts("RUN:", "CHECK-SOON: exp"))
        self.assertFalse(self.accepts("RUN: polish", "CHECK-NOT: log"))


if __name__ == "__main__":
    unittest.main()
