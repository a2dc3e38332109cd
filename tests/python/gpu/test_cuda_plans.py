"""What large programs cost on a GPU, in launches, bytes and registers. Nothing here runs them.

Smaller ones that take the same paths are run by test_cuda_paths.py.
"""

import re
import shutil
import subprocess

import numpy as np
import pytest

import adjoin as aj
from adjoin import nn
from support.gpu_programs import attention_gradient, kalman_gradient, transformer_gradient

needs_ptxas = pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas is not installed")
ROWS = (32_768, 768)
SQUARE = (8192, 8192)
THREADS_OF_AN_H100 = 132 * 2048


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


class Exported:
    def __init__(self, folder, f, *args):
        aj.jit(f).export_to(folder, *args, name="f", target="cuda:sm_90")
        self.file = folder / "f.ptx"
        self.ptx = self.file.read_text()
        self.plan = "\n".join(re.findall(r"^// (.*)", self.ptx, re.M))

    def count(self, pattern):
        return len(re.findall(pattern, self.ptx))

    def threads(self):
        """Of each kernel."""
        kernels = re.findall(r"for (\d+) <independent, (?:lanes=(\d+), )?threaded>", self.plan)
        return [int(count) * int(team or 1) for count, team in kernels]

    def has_host_loops(self):
        """Whether a kernel or a product is in one, other than a batch of products."""
        around = []
        for line in self.plan.splitlines():
            around = around[: (len(line) - len(line.lstrip())) // 2]
            if "threaded>" in line and around[1:]:
                return True
            if "dot_into" in line and not all("<independent>" in each for each in around[1:]):
                return True
            around.append(line)
        return False

    def scratch_bytes(self):
        buffers = re.findall(r"^  %\d+: buffer \D(\d+)\[(.*)\] = alloc", self.plan, re.M)
        return sum(int(bits) // 8 * np.prod(np.int64(shape.split(","))) for bits, shape in buffers)

    def assembled(self):
        """The most registers of a kernel, and the most bytes that one has in local memory."""
        command = ["ptxas", "-v", "-arch=sm_90", "-o", self.file.with_suffix(".o"), self.file]
        log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        return [
            max(map(int, re.findall(x, log))) for x in (r"(\d+) registers", r"(\d+) bytes stack")
        ]


@pytest.fixture
def export(tmp_path):
    return lambda f, *args: Exported(tmp_path, f, *args)


@pytest.mark.parametrize("batch", [1, 32])
def test_attention_is_a_few_batched_products(export, batch):
    program = export(attention_gradient(heads=12), *[zeros(batch, 128, 768)] * 3)
    assert 6 <= program.count("dot_into") <= 7 and len(program.threads()) <= 9
    assert not program.has_host_loops()


@pytest.mark.parametrize("batch", [2, 8, 96])
def test_a_transformer_block_takes_under_sixty_launches(export, batch):
    f, parameters = transformer_gradient(width=384, heads=6)
    program = export(f, parameters, zeros(batch, 128, 384))
    assert program.count("dot_into") + len(program.threads()) < 60
    assert not program.has_host_loops()


def test_a_huge_batch_of_products_runs_in_strips(export):
    program = export(lambda x: nn.attention(x, x, x, heads=8), zeros(64, 2048, 128))
    strip = re.findall(r"buffer f32\[(\d+), 8, 2048, 2048\] = alloc", program.plan)
    assert 0 < sum(map(int, strip)) * 8 * 2048**2 * 4 <= 2e9


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize("length", [2**22, 2**24, 10**7 + 1])
def test_a_running_sum_fills_the_gpu(export, dtype, length):
    program = export(aj.cumsum, zeros(length, dtype=dtype))
    assert sorted(program.threads())[-2] >= length / 128 and not program.has_host_loops()


def test_a_sort_has_a_thread_for_each_element(export):
    program = export(aj.sort, zeros(2**22))
    assert min(program.threads()) >= 2**20


@pytest.mark.parametrize("f", [lambda x: 2 * x + aj.exp(x), nn.softmax, nn.layer_norm, nn.rms_norm])
def test_memory_is_read_and_written_sixteen_bytes_at_a_time(export, f):
    program = export(f, zeros(*ROWS))
    assert (
        program.count(r"(ld|st)\.global")
        == program.count(r"(ld|st)\.global\S*\.v(4.b32|2.b64)")
        > 0
    )


@pytest.mark.parametrize("length", [768, 1000, 8192])
def test_softmax_reads_each_element_once(export, length):
    program = export(nn.softmax, zeros(4096, length))
    team = program.threads()[0] // 4096
    assert (
        program.count(r"ld\.global") == -(-length // (4 * team))
        and 'pragma "nounroll' not in program.ptx
    )


def test_the_gradient_of_layer_norm_fills_the_gpu(export):
    def both(x, scale, bias, cotangent):
        return aj.vjp(nn.layer_norm, x, scale, bias)[1](cotangent)

    program = export(both, zeros(*ROWS), zeros(768), zeros(768), zeros(*ROWS))
    assert len(program.threads()) == 2 and program.threads()[0] >= THREADS_OF_AN_H100 / 2


def test_an_embeddings_scratch_is_for_the_rows_touched(export):
    gradient = aj.grad(lambda table, ids: aj.sum(aj.tanh(nn.embedding(ids, table))))
    for ids in (zeros(1024, dtype=np.int64), zeros(8, 128, dtype=np.int32)):
        assert 0 < export(gradient, zeros(50_257, 768), ids).scratch_bytes() < 22 * 1024 * 768


def test_windows_that_do_not_overlap_need_no_atomics(export):
    gradient = aj.grad(lambda x: aj.sum(nn.max_pool(x, 2) ** 2))
    program = export(gradient, zeros(128, 32, 28, 28))
    assert program.count("atomic") == 0 and program.scratch_bytes() <= 4 * 128 * 32 * 28 * 28


@needs_ptxas
def test_a_matrix_times_a_vector_needs_few_registers(export):
    for shapes in [(SQUARE, SQUARE[:1]), (SQUARE[:1], SQUARE)]:
        registers, local_bytes = export(aj.matmul, *(zeros(*shape) for shape in shapes)).assembled()
        assert registers <= 64 and local_bytes == 0


@needs_ptxas
def test_a_kalman_filter_needs_no_local_memory(export):
    f, model = kalman_gradient()
    assert export(f, model, np.zeros((2000, 2))).assembled()[1] == 0
    assert export(aj.vmap(f, (None, 0)), model, np.zeros((20_000, 100, 2))).assembled()[1] == 0


def test_an_update_of_a_slice_has_a_thread_for_each_vector(export):
    program = export(lambda u: u.at[1:-1, 1:-1].set(u[2:, 2:] - u[:-2, :-2]), zeros(1024, 1024))
    assert min(program.threads()) >= 1022**2 / 4


def test_a_batch_of_small_eigenproblems_is_not_run_one_by_one(export):
    assert not export(aj.linalg.eigh, zeros(100, 30, 30)).has_host_loops()
