"""adjoin-gradbench through its protocol, and the benchmark that drives it."""

import copy
import json
import math
import os
import subprocess
import sys
import unittest
from pathlib import Path
from random import Random

BENCH = Path(__file__).parent.parent.parent / "bench"
sys.path.insert(0, str(BENCH))
import gradbench_inputs as inputs  # noqa: E402

PROGRAM = Path(os.environ["ADJOIN_GRADBENCH"])
NUDGE = 1e-6


class ToolTest(unittest.TestCase):
    def setUp(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.tool = self.enterContext(subprocess.Popen([PROGRAM], text=True, **pipes))

    def tearDown(self):
        self.assertEqual(self.tool.communicate()[0], "")
        self.assertEqual(self.tool.returncode, 0)

    def send(self, line):
        print(line, file=self.tool.stdin, flush=True)
        return json.loads(self.tool.stdout.readline())

    def ask(self, **message):
        reply = self.send(json.dumps({"id": 7, **message}))
        self.assertEqual(reply.pop("id"), 7)
        return reply

    def evaluate(self, module, function, data):
        return self.ask(kind="evaluate", module=module, function=function, input=data)

    def output(self, module, function, data):
        reply = self.evaluate(module, function, data)
        self.assertTrue(reply["success"], reply.get("error"))
        return reply["output"]


class Protocol(ToolTest):
    def assert_refused(self, reply, cause):
        self.assertFalse(reply["success"])
        self.assertIn(cause, reply["error"])

    def test_a_conversation(self):
        self.assertEqual(self.ask(kind="start"), {"tool": "adjoin"})
        self.assertEqual(self.ask(kind="define", module="hello"), {"success": True})
        self.assertEqual(self.output("hello", "square", 3), 9)
        self.assertEqual(self.output("hello", "double", 0.25), 0.5)
        self.assertEqual(self.ask(kind="analysis", of=2, valid=True), {})

    def test_repeats_until_both_minimums_are_met(self):
        def runs(**minimums):
            compilation, *rest = self.evaluate("lse", "primal", {"x": [1, 2], **minimums})[
                "timings"
            ]
            self.assertEqual(compilation["name"], "compile")
            self.assertEqual({timing["name"] for timing in rest}, {"evaluate"})
            return [timing["nanoseconds"] for timing in rest]

        self.assertEqual(len(runs(min_runs=5, min_seconds=0)), 5)
        self.assertGreaterEqual(sum(runs(min_runs=1, min_seconds=0.01)), 10**7)

    def test_an_overflow_is_null(self):
        self.assertIsNone(self.output("hello", "square", 1e200))

    def test_errors_are_replies(self):
        self.assert_refused(self.send("{oops"), "not JSON")
        self.assert_refused(self.send("[]"), "'id'")
        self.assert_refused(self.ask(kind="define", module='a"\\\n'), "not 'a\"\\\n'")
        self.assert_refused(self.evaluate("lse", "hessian", {}), "gradient, primal")
        self.assert_refused(self.evaluate("lse", "primal", {}), "field 'x'")
        self.assert_refused(
            self.evaluate("lse", "primal", {"x": ["1"]}), "input.x must be an array"
        )
        self.assert_refused(self.evaluate("lse", "primal", {"x": []}), "lse.cpp")
        self.assert_refused(self.evaluate("ode", "primal", {"x": [1], "s": 0}), "input.s must be")
        ragged = {"points": [[1, 2], [3]], "centroids": [[1, 2]]}
        self.assert_refused(self.evaluate("kmeans", "cost", ragged), "input.points")
        hand = inputs.ht(Random(1), points=2, vertices=4)
        hand["data"]["correspondences"][1] = 1000
        self.assert_refused(self.evaluate("ht", "objective", hand), "ht.cpp")
        self.assertEqual(self.output("hello", "square", 2), 4)


class Derivatives(ToolTest):
    def assert_slope(self, slope, module, data, path, pick=lambda output: output):
        """Compares `slope` with a central difference in the number of `data` at `path`."""
        values = []
        for nudge in (NUDGE, -NUDGE):
            nudged = holder = copy.deepcopy(data)
            for key in path[:-1]:
                holder = holder[key]
            holder[path[-1]] += nudge
            values.append(pick(self.output(module, inputs.PROBLEMS[module].function, nudged)))
        estimate = (values[0] - values[1]) / (2 * NUDGE)
        self.assertNotEqual(slope, 0)
        self.assertTrue(math.isclose(slope, estimate, rel_tol=1e-4), f"{slope} != {estimate}")

    def test_lse(self):
        data = inputs.lse(Random(1), 9)
        self.assert_slope(self.output("lse", "gradient", data)[8], "lse", data, ["x", 8])

    def test_llsq(self):
        data = inputs.llsq(Random(1), n=11, m=5)
        self.assert_slope(self.output("llsq", "gradient", data)[3], "llsq", data, ["x", 3])

    def test_ode(self):
        data = inputs.ode(Random(1), n=5, s=3)
        slope = self.output("ode", "gradient", data)[1]
        self.assert_slope(slope, "ode", data, ["x", 1], lambda y: y[-1])

    def test_kmeans_steps_to_the_mean_of_each_cluster(self):
        data = {"points": [[0, 0], [2, 0], [9, 9]], "centroids": [[0, 1], [8, 8]]}
        self.assertEqual(self.output("kmeans", "cost", data), 8)
        self.assertEqual(self.output("kmeans", "dir", data), [[-1, 1], [-1, -1]])

    def test_gmm(self):
        data = inputs.gmm(Random(1), d=3, k=2, n=7)
        self.assert_slope(self.output("gmm", "jacobian", data)["l"][1][2], "gmm", data, ["l", 1, 2])

    def test_lstm(self):
        data = inputs.lstm(Random(1), layers=2, c=6, bits=3)
        slope = self.output("lstm", "jacobian", data)[3 * 12 + 4]
        self.assert_slope(slope, "lstm", data, ["main_params", 3, 4])

    def test_ba(self):
        data = inputs.ba(Random(1), n=2, m=3, p=11)
        matrix = self.output("ba", "jacobian", data)
        self.assertEqual((matrix["rows"][-1], matrix["cols"][-1]), (31 * 11, 22 + 9 + 10))
        self.assert_slope(
            matrix["vals"][15 + 2],
            "ba",
            data,
            ["cam", 2],
            lambda y: y["reproj_error"]["elements"][1],
        )

    def test_ht(self):
        data = inputs.ht(Random(1), points=3, vertices=5)
        row = self.output("ht", "jacobian", data)[4]
        self.assert_slope(row[1], "ht", data, ["us", 1, 1], lambda y: y[4])
        self.assert_slope(row[2], "ht", data, ["theta", 0], lambda y: y[4])


class Benchmark(unittest.TestCase):
    def test_prints_a_time_for_each_thread_count(self):
        options = ["--only", "lse", "--sizes", "small", "--quick", "--no-peers"]
        report = subprocess.check_output(
            [sys.executable, BENCH / "main.py", *options],
            env=os.environ | {"PATH": str(PROGRAM.parent)},
            text=True,
        )
        self.assertRegex(report, r"\| lse n=2500 \|  \| [\d.]+ \|  \|  \| [\d.]+ \| [\d.]+ \|")


if __name__ == "__main__":
    unittest.main()
