"""profile, the log of compilations, and progress on a terminal."""

import html.parser
import inspect
import os
import pty
import subprocess
import sys

import numpy as np
import pytest

import adjoin as aj
from support.checks import SANITIZER
from support.onnx_text import CLASSIFIER, floats, load

SECONDS = 0.2
needs_prompt_signals = pytest.mark.skipif(
    SANITIZER == "tsan", reason="the thread sanitizer holds back timer signals"
)


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, the wait for another thread could outweigh any line."""
    aj.configure(max_threads=1)
    yield
    aj.configure(max_threads=0)


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return first + next(k for k, line in enumerate(lines) if text in line)


def share(report, line):
    total = sum(sum(each[2:]) for each in report.lines)
    return sum(sum(each[2:]) for each in report.lines if each.line == line) / total


def found(report, kind):
    return {finding.line: finding.text for finding in report.findings if finding.kind == kind}


def planted(x):
    cheap = x * 2 + 1
    hot = aj.arctan(aj.sin(cheap) ** cheap + aj.tanh(cheap))
    level = aj.fori_loop(0, 20000, lambda i, y: aj.cos(y) + x[i], 0.0)
    return aj.sum(hot * x) + level


@needs_prompt_signals
def test_it_finds_a_hot_line_and_a_blocked_loop():
    f, x = aj.jit(planted), aj.linspace(0.0, 0.5, 200_000)
    expected = f(x)
    report = aj.profile(f, x, seconds=SECONDS)
    hot, loop = line_of(planted, "hot ="), line_of(planted, "level =")
    assert {line.line for line in report.lines[:2]} == {hot, loop}
    assert share(report, hot) + share(report, loop) > 0.7
    assert found(report, "no_lanes") == {
        loop: "This loop has no SIMD lanes, because each step needs the result of the one before."
    }
    assert 0.5 < sum(sum(line[2:]) for line in report.lines) / report.seconds < 1.1
    assert report.compile_stages["LLVM"] > 0
    assert "hot = aj.arctan(" in str(report)
    assert f(x) == expected


def test_a_loop_that_keeps_threads_out_is_named():
    if len(os.sched_getaffinity(0)) < 2 or os.environ.get("OMP_NUM_THREADS") == "1":
        pytest.skip("there is only one thread")
    aj.configure(max_threads=0)
    f = aj.jit(lambda x: aj.fori_loop(0, 20000, lambda _, y: aj.cos(y), x))
    (reason,) = found(aj.profile(f, 0.5, seconds=SECONDS), "no_threads").values()
    assert reason.endswith("because each step needs the result of the one before.")


def test_a_callback_is_named_as_what_blocks_a_loop():
    def noisy(x):
        def each(y):
            return aj.pure_callback(lambda z: z, y, y)

        return aj.vmap(each)(x)

    report = aj.profile(aj.jit(noisy), aj.ones(500), seconds=SECONDS)
    callback = line_of(noisy, "pure_callback")
    assert report.lines[0].line == callback
    assert f"a callback or a print at test_profile.py:{callback}" in str(found(report, "no_lanes"))


@needs_prompt_signals
def test_reverse_mode_has_its_own_column_and_its_tape():
    def simulate(x):
        def step(_, y):
            return aj.sin(y) * y + 0.5

        return aj.sum(aj.fori_loop(0, 100, step, x))

    report = aj.profile(aj.jit(aj.value_and_grad(simulate)), aj.ones(10_000), seconds=SECONDS)
    body = next(line for line in report.lines if line.line == line_of(simulate, "aj.sin"))
    assert body.forward > 0
    assert body.reverse > 0
    assert report.holders[0].is_tape
    assert report.holders[0].line == line_of(simulate, "fori_loop")
    assert 8e6 <= report.holders[0].bytes <= report.peak_bytes < 3e7


def test_work_that_is_replayed_is_reported():
    def simulate(x):
        def step(_, y):
            return aj.arctan(aj.sin(y) * 2)

        return aj.sum(aj.fori_loop(0, 200, step, x, checkpoint=True))

    report = aj.profile(aj.jit(aj.value_and_grad(simulate)), aj.ones(1000), seconds=SECONDS)
    assert line_of(simulate, "aj.sin") in found(report, "replay")


def test_a_copy_in_a_loop_is_reported():
    def history(x):
        def step(y, i):
            changed = y.at[i].add(1.0)
            return changed, changed

        return aj.scan(step, x, aj.arange(200))[1]

    report = aj.profile(aj.jit(history), aj.ones(5000), seconds=SECONDS)
    assert "copied in each step of the loop at test_profile.py" in str(found(report, "copy"))


def test_a_block_outside_jit_is_profiled_by_line():
    def explore(x):
        for _ in range(100):
            slow = x**x
            x = abs(x)
        return slow

    x = aj.linspace(0.5, 1.5, 300_000)
    explore(x)
    with aj.profile() as report:
        with pytest.raises(aj.ValueError, match="not finished"):
            report.table()
        explore(x)
    assert report.runs == 1
    assert report.lines[0][:2] == (__file__, line_of(explore, "x**x"))
    assert report.holders[0].bytes >= 2.4e6


def test_a_gradient_outside_jit_is_profiled_by_line():
    slope, x = aj.grad(planted), aj.linspace(0.1, 0.5, 200_000)
    slope(x)
    report = aj.profile(slope, x, seconds=SECONDS)
    assert report.lines[0].line in (line_of(planted, "hot ="), line_of(planted, "level ="))


def test_onnx_nodes_are_lines():
    model, images = load(CLASSIFIER), floats(256, 3, 8, 8)
    report = aj.profile(model.run, {"images": images}, seconds=SECONDS)
    assert any("Conv node" in line.file for line in report.lines)


def test_a_jax_programs_own_lines_are_found(oracle):
    jnp, adjoin_jax = oracle("jax.numpy"), oracle("adjoin.jax")

    def model(x):
        y = x + 1
        hot = jnp.arctan(jnp.sin(y) ** y)
        return jnp.sum(hot)

    f, x = adjoin_jax.jit(model), jnp.ones(500_000)
    f(x)
    assert aj.profile(f, x, seconds=SECONDS).lines[0][:2] == (__file__, line_of(model, "hot ="))


def test_jaxs_own_reverse_mode_has_the_reverse_column(oracle):
    jax, adjoin_jax = oracle("jax"), oracle("adjoin.jax")

    def model(x):
        return jax.lax.scan(lambda y, z: (jax.numpy.sin(y) * z, None), 1.0, x)[0]

    f, x = adjoin_jax.jit(jax.grad(model)), jax.numpy.full(50_000, 1.5)
    f(x)
    lines = aj.profile(f, x, seconds=SECONDS).lines
    assert sum(line.forward for line in lines) > 0
    assert sum(line.reverse for line in lines) > 0


def test_work_that_only_a_library_asks_for_has_the_librarys_line(oracle):
    jnp, adjoin_jax, optax = oracle("jax.numpy"), oracle("adjoin.jax"), oracle("optax")
    f, x = adjoin_jax.jit(optax.log_cosh), jnp.ones(500_000)
    f(x)
    assert "/jax/" not in aj.profile(f, x, seconds=SECONDS).lines[0].file


class Tags(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


HOSTILE = """import sys, adjoin as aj
f = aj.jit(lambda x: aj.sin(x) ** x)  # <script>"'><img src=x> \x1b[2J é
for _ in range(100):
    f(aj.ones(int(sys.argv[1])))
"""


def test_the_program_profiles_a_script_and_its_text_stays_text(tmp_path):
    script, page = tmp_path / '<img src="x">.py', tmp_path / "page.html"
    script.write_text(HOSTILE)
    program = os.environ.get("ADJOIN_PROGRAM", "adjoin")
    result = subprocess.run(
        [program, "profile", "-o", page, script, "200000"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert '<img src="x">.py:2  f = aj.jit' in result.stderr
    assert "\x1b" not in result.stderr
    parsed = Tags(page.read_text())
    assert not parsed.tags & {"script", "img", "link"}
    assert HOSTILE.splitlines()[1] in parsed.text
    links = {value[1:] for name, value in parsed.attributes if name == "href"}
    assert links
    assert links <= {value for name, value in parsed.attributes if name == "id"}


def test_a_notebook_gets_the_page_in_a_frame():
    report = aj.profile(aj.jit(planted), aj.ones(20_000), seconds=0.05)
    frame = Tags(report._repr_html_())
    assert frame.tags == {"iframe"}
    assert "Flame graph" in Tags(dict(frame.attributes)["srcdoc"]).text


def test_bad_use_is_an_error_and_leaves_no_profile_running(tmp_path):
    with pytest.raises(aj.TypeError, match="profile"):
        aj.profile(aj.ones(3))
    with pytest.raises(aj.ValueError, match="seconds"):
        aj.profile(print, seconds=float("inf"))
    with pytest.raises(aj.ValueError, match="already"):
        aj.profile(aj.profile, print)
    with pytest.raises(ZeroDivisionError):
        aj.profile(lambda: 1 / 0)
    report = aj.profile(lambda: None, seconds=0)
    assert (report.runs, report.lines) == (1, [])
    with pytest.raises(aj.FileError):
        report.save(tmp_path / "missing" / "page.html")


def test_the_log_names_the_argument_that_changed(capfd):
    f = aj.jit(lambda x, weights, mode: aj.sum(x) + weights["b"][0], static_argnames="mode")
    weights = {"a": np.ones(2), "b": np.ones(2)}
    f(np.ones(3), weights, "slow")
    with aj.debug.log_compiles():
        f(np.ones(3), weights, "slow")
        f(np.ones(4), weights, "slow")
        f(np.ones(4), weights | {"b": np.ones(2, np.float32)}, "slow")
        f(np.ones(4), weights, "quick")
        f(np.ones(4), weights, mode="quick")
    f(np.ones(5), weights, "slow")
    assert [line.partition(" because ")[2] for line in capfd.readouterr().err.splitlines()] == [
        "x changed from f64[3] to f64[4]",
        "array 1 of weights changed from f64[2] to f32[2]",
        "mode changed from 'slow' to 'quick'",
        "the keyword mode is given in place of mode",
    ]


def test_optimised_ir_shows_source_lines():
    f, x = aj.jit(planted), aj.ones(20_000)
    assert "test_profile.py" not in f.optimised_ir(x)
    shown = [line for line in f.optimised_ir(x, source_lines=True).splitlines() if " atan " in line]
    assert shown[0].endswith(f'test_profile.py":{line_of(planted, "hot =")}')


SLOW_TO_COMPILE = """import time, adjoin as aj
def f(x):
    time.sleep(2)
    for k in range(400):
        x = aj.sin(x) + k
    return x
aj.jit(aj.grad(f))(1.0)
"""


def test_a_long_compilation_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    environment = os.environ | {"ADJOIN_CACHE_MB": "0"}
    subprocess.run(
        [sys.executable, "-c", SLOW_TO_COMPILE], stderr=theirs, env=environment, check=True
    )
    os.close(theirs)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    assert shown.startswith("\radjoin: compiling <string>:7, 2 s, ")
    assert shown.endswith("\r\x1b[K")
