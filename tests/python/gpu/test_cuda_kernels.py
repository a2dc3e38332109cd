"""Whole programs on the GPU, against the CPU. ADJOIN_TEST_SEEDS=first,count runs other ones."""

import os
import shutil
import subprocess
from random import Random

import numpy as np
import pytest

import adjoin as aj
from adjoin import nn
from support.checks import sample
from support.gpu import check, counting
from support.gpu_programs import with_gradient
from support.library_programs import Program
from support.onnx_text import CLASSIFIER, floats, load

FIRST, COUNT = map(int, os.environ.get("ADJOIN_TEST_SEEDS", "0,8").split(","))
each_seed = pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
PROGRAM = os.environ.get("ADJOIN_PROGRAM", "adjoin")


@each_seed
def test_random_programs_of_the_whole_library(seed):
    program = Program(seed)
    check(aj.value_and_grad(program.value(), (0, 1)), *program.point, tolerance=1e-8)


@pytest.mark.parametrize("norm", [nn.layer_norm, nn.rms_norm, nn.softmax])
def test_a_norm_is_one_kernel(norm):
    check(lambda x: x + nn.gelu(norm(x), "tanh"), sample(48, 200), launches=1, waits=0)


def test_norms_and_their_gradients():
    check(with_gradient(nn.layer_norm), sample(70, 130), sample(130), sample(130, seed=1))
    running = nn.RunningStatistics(aj.zeros(3), aj.ones(3))
    batch_norm = with_gradient(lambda x, *rest: nn.relu(nn.batch_norm(x, running, *rest)[0]))
    check(batch_norm, sample(9, 3, 20, 21), sample(3), sample(3, seed=1))


@pytest.mark.parametrize("axis", [0, 1, None])
def test_rows_and_columns_are_reduced(axis):
    for shape in [(3000, 5), (5, 3000), (130, 140)]:
        check(lambda x: (aj.sum(x, axis), aj.max(x, axis), aj.argmin(x, axis)), sample(*shape))


def test_a_batch_of_simulations_and_its_gradient_are_one_kernel():
    def swing(start):
        def step(_, state):
            angle, speed = state
            return angle + 0.01 * speed, speed - 0.1 * aj.sin(angle)

        return aj.fori_loop(0, 100, step, (start, 0.0 * start))[0]

    check(aj.vmap(aj.value_and_grad(swing)), sample(300), launches=1, waits=0)


def test_tapes_grow_in_a_batch_of_while_loops():
    def total(starts, rate):
        def grow(start):
            return aj.while_loop(lambda y: y < 3, lambda y: y + rate * aj.sqrt(y), abs(start) + 0.1)

        return aj.sum(aj.vmap(grow)(starts) ** 2)

    check(aj.grad(total, (0, 1)), sample(100), np.float64(0.01))


def test_a_large_scatter_is_exact():
    indices = np.random.default_rng(0).integers(0, 30_000, 100_000)
    scatter = lambda i, x: aj.zeros(30_000).at[i].add(x)  # noqa: E731
    assert "<atomic, keeps_max>" in aj.jit(scatter, device="cuda").optimised_ir(
        indices, sample(100_000)
    )
    check(scatter, indices, sample(100_000), tolerance=1e-14)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-3), (np.float64, 1e-10)])
def test_cublas_takes_large_dots(dtype, tolerance):
    a, b, bias = (sample(*shape).astype(dtype) for shape in [(50, 70), (60, 70), (60,)])
    check(with_gradient(nn.linear), a, b, bias, tolerance=tolerance, products=3)
    a, b = (sample(*shape).astype(dtype) for shape in [(5, 90, 80), (5, 80, 70)])
    check(aj.matmul, a, b, tolerance=tolerance, products=1)


@each_seed
def test_convolutions(seed):
    random = Random(seed)
    rank, groups = random.choice([1, 2, 2, 3]), random.choice([1, 1, 2])
    options = {name: random.choice([1, 2]) for name in ("stride", "dilation", "padding")}
    x = sample(2, 4 * groups, *(random.randint(5, 7 if rank == 3 else 12) for _ in range(rank)))
    weight = sample(8 * groups, 4, *(random.randint(1, 3) for _ in range(rank)))

    def layer(x, weight, bias):
        return nn.max_pool(nn.conv(x, weight, bias, groups=groups, **options), 2)

    check(with_gradient(layer), x, weight, sample(8 * groups))


def test_cublas_takes_a_convolution():
    check(nn.conv, sample(4, 8, 12, 12), sample(32, 8, 3, 3), products=1)


def test_attention():
    attention = with_gradient(lambda *x: nn.attention(*x, heads=2, causal=True))
    check(attention, *(sample(2, 33, 16, seed=k) for k in range(3)))


def test_recursion():
    @aj.function(result_like=0.0)
    def power(x, n):
        return aj.cond(n == 0, lambda: aj.ones_like(x), lambda: x * power(x, n - 1))

    check(aj.vmap(aj.value_and_grad(power)), sample(4), np.arange(4))


def test_random_numbers_are_the_cpus():
    def draws(key):
        return aj.random.uniform(key, (70,)), aj.random.normal(key, (70,))

    check(draws, aj.random.key(3), tolerance=1e-14)


def test_collectives_pass_through_the_host():
    ranks = aj.distributed
    f = with_gradient(lambda x: ranks.all_gather(x * ranks.all_sum(aj.sum(x))))
    check(f, sample(5))


def test_an_imported_model():
    model = load(CLASSIFIER)
    loss = aj.value_and_grad(lambda p, x: aj.sum(model.apply(p, {"images": x})["logits"] ** 2))
    check(loss, model.parameters, floats(2, 3, 8, 8), tolerance=1e-4)


needs_ptxas = pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas is not installed")


@needs_ptxas
def test_the_simulator_has_ptxas_assemble_each_program():
    with counting(assembled=1):
        assert float(aj.jit(lambda x: x + 1, device="cuda")(1.0)) == 2


def test_export_writes_ptx_without_a_gpu(tmp_path):
    aj.onnx.save(load(CLASSIFIER), tmp_path / "model.onnx")
    command = [PROGRAM, "compile", tmp_path / "model.onnx", "--name", "f", "-o", tmp_path / "out"]
    subprocess.run([*command, "--target", "cuda:sm_90"], check=True)
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["f.ptx"]
    text = (tmp_path / "out/f.ptx").read_text()
    assert ".target sm_90" in text and ".entry f_0(" in text
    refusal = subprocess.run([*command, "--target", "cuda:sm_30"], capture_output=True, check=False)
    assert refusal.returncode == 1 and b"choose cuda:sm_75" in refusal.stderr


@needs_ptxas
@pytest.mark.parametrize("gpu", ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"])
def test_exported_ptx_assembles(gpu, tmp_path):
    def f(x, i):
        aj.debug.print("é\n.entry \0 {}", x[0])
        return aj.atan(nn.layer_norm(x))[i].astype(aj.bfloat16), aj.astype(x, aj.float16) * 2

    aj.jit(f).export_to(tmp_path, sample(40, 300), np.arange(3), name="f", target=f"cuda:{gpu}")
    command = ["ptxas", f"-arch={gpu}", "-Werror", "-o", tmp_path / "f.cubin", tmp_path / "f.ptx"]
    subprocess.run(command, check=True)


def test_a_check_stays_in_its_kernel_and_keeps_its_message():
    def root(v):
        aj.debug.check(v >= 0, "a {} negative")
        return aj.sqrt(v)

    x = np.arange(5000.0)
    check(aj.vmap(root), x, launches=1)
    with pytest.raises(aj.ValueError, match=r"a \{\} negative"):
        np.asarray(aj.jit(aj.vmap(root))(aj.asarray(x - 1, device="cuda")))


def test_selection_and_scans():
    def f(x):
        return aj.top_k(x, 3), aj.sort(x[:, :9]), aj.associative_scan(aj.maximum, aj.ravel(x))

    check(f, sample(30, 40))
