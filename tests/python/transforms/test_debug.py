import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, fails


def test_print_formats_as_python_does(run, capsys):
    def f(x):
        def step(i, y):
            aj.debug.print("{} {name}: {y:.1f} {{}}", i, name="step", y=y)
            return y * x

        return aj.fori_loop(0, 2, step, x)

    assert run(aj.grad(f), 2.0) == 12
    assert capsys.readouterr().out == "0 step: 2.0 {}\n1 step: 4.0 {}\n"
    with fails(aj.ValueError, "needs a format"):
        aj.debug.print(aj.ones(2))


def test_check_raises_at_its_line_with_the_text_as_given(run):
    def root(x):
        aj.debug.check(x >= 0, "x {} is 100% négatif")
        return aj.sqrt(x).sum()

    assert_close(run(aj.grad(root), np.array([4.0])), [0.25])
    with pytest.raises(aj.ValueError, match=r"x \{\} is 100% négatif") as caught:
        run(aj.grad(root), np.array([4.0, -1.0]))
    assert str(caught.value).startswith(f"{__file__}:{root.__code__.co_firstlineno + 1}: ")


def test_check_grads_finds_a_wrong_rule():
    aj.debug.check_grads(lambda p, y: aj.sin(p["x"]) * y, ({"x": np.ones(2)}, 2.0), order=2)
    wrong = aj.custom_jvp(aj.sin)
    wrong.defjvps(lambda dx, y, x: dx * aj.sin(x))
    for mode in ("fwd", "rev"):
        with fails(aj.ValueError, "finite difference"):
            aj.debug.check_grads(wrong, (0.3,), modes=[mode])


def test_disable_jit_makes_values_concrete_within_its_scope():
    seen = []

    @aj.jit
    def f(x):
        return aj.scan(lambda c, _: (seen.append(c.item()) or 2 * c, {"y": c}), x, length=2)

    with aj.debug.disable_jit():
        assert_close(f(1.0), (4, {"y": [1, 2]}))
    assert seen == [1, 2]
    with pytest.raises(aj.TraceError):
        f(1.0)


def test_nans_names_the_line_that_made_one(run):
    def f(x):
        return aj.fori_loop(0, 5, lambda _, y: aj.sqrt(y) - 1, x)

    with aj.debug.nans(), pytest.raises(aj.ValueError, match="sqrt") as caught:
        run(f, 9.0)
    assert str(caught.value).startswith(f"{__file__}:{f.__code__.co_firstlineno + 1}: ")
    assert aj.isnan(run(f, 9.0))


def test_a_huge_trace_warns_at_the_users_line():
    def unrolled(x):
        for _ in range(1_000_000):
            x = aj.sin(x)

    # The tests turn warnings into errors, which spares this one the rest of the loop.
    with pytest.raises(RuntimeWarning, match="fori_loop"):
        aj.jit(unrolled)(1.0)


ENDLESS = """
import adjoin as aj

def endless(x):
    aj.debug.print("started")
    return aj.while_loop(lambda x: x < 2, aj.sin, x)

try:
    {}(1.0)
except KeyboardInterrupt:
    print("stopped", aj.jit(aj.square)(3))
"""


@pytest.mark.parametrize("call", ["endless", "aj.jit(endless)"])
def test_ctrl_c_stops_a_loop(call):
    restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-uc", restore + ENDLESS.format(call)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "started\n"
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=20)[0] == "stopped 9\n"
        finally:
            process.kill()


def test_python_can_exit_while_a_daemon_thread_is_calling():
    script = """
import threading, time
import adjoin as aj

f = aj.jit(aj.sin)
f(1.0)
def work():
    while True:
        f(1.0)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (0, b"")
