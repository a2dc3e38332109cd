"""Starts jobs on this machine, over shared memory. `ranks/` has what their ranks run."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import adjoin as aj
from support import ROOT

HERE = Path(__file__).resolve().parent
TRAINING = ROOT / "examples/train_on_ranks.py"
SCALE = int(os.environ.get("ADJOIN_TEST_SCALE", "1"))
ENVIRONMENT = {
    "PYTHONPATH": os.pathsep.join(sys.path),
    "UCX_TLS": "self,sm",
    "FI_PROVIDER": "shm",
    # MPI keeps what it allocates until the process ends.
    "LSAN_OPTIONS": "detect_leaks=0",
}
LAUNCHERS = {
    "MPICH": ["-launcher", "fork", "-iface", "lo"],
    "OPENMPI": [
        "--allow-run-as-root", "--oversubscribe", "--host", "localhost:3", "--mca", "pml", "ob1",
        "--mca", "btl", "self,sm",
    ],
}  # fmt: skip


def installed(family):
    prefix = Path(os.environ.get(f"ADJOIN_{family}", "/nowhere"))
    if not (prefix / "bin/mpiexec").exists():
        pytest.skip("./dev test installs MPI")
    return prefix


def built(variable):
    if variable not in os.environ:
        pytest.skip("./dev test builds the program")
    return Path(os.environ[variable])


def python(code):
    """A command that runs it with `aj` and `ranks`."""
    head = "import os, sys, adjoin as aj; from adjoin import distributed as ranks\n"
    return [sys.executable, "-c", head + textwrap.dedent(code)]


def run_alone(command, **variables):
    environment = os.environ | ENVIRONMENT | {name: str(x) for name, x in variables.items()}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as job:
        try:
            output = job.communicate(timeout=200 * SCALE)[0]
        finally:
            job.terminate()  # Unlike a kill, this lets a launcher end its ranks.
    return job.returncode, output


def launch(size, command, family="MPICH", **variables):
    folder = installed(family) / "bin"
    launcher = [folder / "mpiexec", *LAUNCHERS[family], "-n", str(size)]
    return run_alone([*launcher, *command], PATH=f"{folder}:{os.environ['PATH']}", **variables)


def succeeds(job):
    status, output = job
    assert status == 0, output
    return output


def ends_with(job, *messages):
    status, output = job
    assert status != 0 and all(message in output for message in messages), output


def run_checks(size, script, *arguments, **options):
    output = succeeds(
        launch(size, [sys.executable, HERE / "ranks" / script, *arguments], **options)
    )
    assert all(f"rank {rank} of {size} passed" in output for rank in range(size)), output


def test_one_rank_needs_no_mpi():
    assert "rank 0 of 1 passed" in succeeds(
        run_alone([sys.executable, HERE / "ranks/collectives.py"])
    )
    code = "ranks.all_sum(1.0); assert 'libmpi' not in open('/proc/self/maps').read()"
    succeeds(run_alone(python(code), PMI_SIZE=1))


def test_three_ranks():
    run_checks(3, "collectives.py")


def test_open_mpi():
    run_checks(2, "collectives.py", "check_every_element_type", "check_the_other_transforms",
               "check_ranks_that_disagree_are_told", family="OPENMPI")  # fmt: skip


def test_the_standard_abi():
    library = next(installed("MPICH").glob("lib/libmpi_abi.so.?"))
    run_checks(2, "collectives.py", "check_every_element_type", "check_the_other_transforms",
               ADJOIN_MPI_LIBRARY=library)  # fmt: skip


def test_large_messages():
    huge = ["more_elements_than_an_int_counts"] if SCALE > 1 else []
    run_checks(2, "collectives.py", "large_messages", *huge)


def test_random_programs_match_one_process():
    run_checks(3, "random_programs.py", "0", str(9 * SCALE))


def test_ranks_share_a_compile_cache(tmp_path):
    code = """
        f = aj.jit(lambda x: ranks.broadcast(x, ranks.size() - 1) + ranks.all_sum(x) * ranks.rank())
        n = ranks.size()
        assert f(1.0 + ranks.rank()) == n + n * (n + 1) / 2 * ranks.rank()
    """
    counts = []
    for size in (2, 3, 2):
        succeeds(launch(size, python(code), ADJOIN_CACHE_DIR=tmp_path, ADJOIN_VERIFY=0))
        counts.append(sum(path.is_file() for path in tmp_path.rglob("*")))
    assert 0 < counts[0] < counts[1] == counts[2]


def test_cpp_on_three_ranks():
    program = built("ADJOIN_DISTRIBUTED_TESTS")
    assert succeeds(launch(3, [program])).count("PASSED") == 3
    flags = [
        "--gtest_filter=Job.*",
        "--gtest_also_run_disabled_tests",
        "--gtest_catch_exceptions=0",
    ]
    ends_with(launch(3, [program, *flags]), "rank 1 of 3 ends the job: the disk is on fire")


@pytest.mark.parametrize("size", [1, 3])
def test_a_split_stencil_matches_the_whole(size):
    output = succeeds(launch(size, [built("ADJOIN_EXAMPLES") / "split_stencil"]))
    assert f"Ranks: {size}" in output and "they agree" in output


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The checkpoints of whole runs, by their number of ranks."""
    paths = {n: tmp_path_factory.mktemp("trained") / "spirals.safetensors" for n in (1, 2, 3)}
    for size, path in paths.items():
        output = succeeds(launch(size, [sys.executable, TRAINING, path]))
        assert float(output.split("Accuracy: ")[1].rstrip("%\n")) > 98
    return {size: aj.load(path) for size, path in paths.items()}


@pytest.mark.parametrize("size", [2, 3])
def test_training_matches_one_rank_on_the_combined_batch(trained, size):
    weights = [name for name in trained[1] if name.startswith("0.")]
    assert len(weights) == 6
    for name in weights:
        np.testing.assert_allclose(trained[size][name], trained[1][name], rtol=0, atol=1e-11)


def test_a_killed_run_resumes_with_the_same_bits(trained, tmp_path):
    path = tmp_path / "spirals.safetensors"
    code = f"""
        import runpy, signal
        save = ranks.save
        def save_or_die(path, tree):
            if ranks.rank() == 1 and tree[1].step == 100:
                os.kill(os.getpid(), signal.SIGKILL)
            save(path, tree)
        ranks.save = save_or_die
        runpy.run_path({str(TRAINING)!r}, run_name="__main__")
    """
    assert launch(2, [*python(code), path])[0] != 0
    ends_with(run_alone([sys.executable, TRAINING, path]), "another shuffle, shard")
    assert "Resuming at step 75" in succeeds(launch(2, [sys.executable, TRAINING, path]))
    aj.tree.map(np.testing.assert_array_equal, aj.load(path), trained[2])


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("raise KeyError('lost')", "rank 1 of 2 ends the job: KeyError: 'lost'"),
        ("aj.jit(lambda i: aj.ones(3)[i])(7)", "rank 1 of 2 ends the job: adjoin.IndexError"),
        ("sys.exit(3)", "rank 1 of 2 ends the job: it exited with status 3"),
        ("sys.exit()", "but rank 1 is at the end of its program"),
    ],
)
def test_a_rank_that_fails_ends_the_job(failure, message):
    code = f"if ranks.rank() == 1: {failure}\naj.jit(ranks.all_sum)(1.0)"
    ends_with(launch(2, python(code)), message)


def test_a_rank_that_fails_ends_an_open_mpi_job():
    code = "assert ranks.rank() == 0, 'lost'\nranks.all_sum(1.0)"
    ends_with(launch(2, python(code), "OPENMPI"), "rank 1 of 2 ends the job: AssertionError: lost")


def test_a_wait_can_be_interrupted_and_has_one_thread():
    code = """
        import pytest, signal, time
        from concurrent.futures import ThreadPoolExecutor
        if ranks.rank() == 1:
            time.sleep(100)
        def interrupt(*_):
            with pytest.raises(aj.ValueError, match="two threads"):
                ThreadPoolExecutor().submit(ranks.all_sum, 1.0).result()
            raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt):
            ranks.all_sum(1.0)
        ranks.all_sum(1.0)
    """
    ends_with(launch(2, python(code)), "this rank is out of step")


def test_the_child_of_a_fork_is_no_rank():
    code = """
        ranks.size()
        if os.fork() == 0:
            try:
                ranks.all_sum(1.0)
            except aj.ValueError as error:
                sys.exit(7 if "child of a fork" in str(error) else 1)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7 and ranks.all_sum(1) == 2
    """
    succeeds(launch(2, python(code)))


@pytest.mark.parametrize("first", ["", "ranks.size()"])
def test_beside_mpi4py(first):
    code = f"""
        sys.path.append({str(installed("MPICH") / "lib/python3.12/site-packages")!r})
        {first}
        from mpi4py.MPI import COMM_WORLD as world
        waiting = world.irecv()
        assert ranks.exchange(1, 1, periodic=True) == (1, 1) and ranks.rank() == world.rank
        world.send("the host's", 1 - world.rank)
        assert waiting.wait() == "the host's" and ranks.all_sum(1) == 2
    """
    succeeds(launch(2, python(code)))


@pytest.mark.parametrize("family", ["MPICH", "OPENMPI"])
def test_beside_the_stubs_that_ipopt_brings(family):
    code = f"""
        import ctypes
        ctypes.CDLL({str(built("CONDA_PREFIX") / "lib/libipopt.so")!r}, ctypes.RTLD_GLOBAL)
        assert hasattr(ctypes.CDLL(None), "MPI_Comm_rank")
        assert ranks.all_gather(ranks.rank()).tolist() == [0, 1] and ranks.all_sum(1.5) == 3
    """
    succeeds(launch(2, python(code), family))


def test_a_rank_other_than_the_launchers_is_refused():
    library = installed("MPICH") / "lib/libmpi.so.12"
    variables = {"OMPI_COMM_WORLD_SIZE": 1, "OMPI_COMM_WORLD_RANK": 1}
    code = f"import ctypes; ctypes.CDLL({str(library)!r}).MPI_Init(None, None); ranks.size()"
    ends_with(run_alone(python(code), **variables), "WORLD_RANK=1, but MPI calls it rank 0")


def test_ranks_share_the_cores_on_every_thread(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    code = """
        from concurrent.futures import ThreadPoolExecutor
        def threads_started():
            before = len(os.listdir("/proc/self/task"))
            aj.jit(lambda n: aj.sum(aj.tabulate(n, aj.sin)))(10**7)
            return len(os.listdir("/proc/self/task")) - before
        ranks.size()
        assert ThreadPoolExecutor().submit(threads_started).result() == 0
    """
    two_cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    succeeds(launch(2, ["taskset", "-c", two_cores, *python(code)]))


def test_damaged_samples_keep_the_ranks_in_step(tmp_path):
    rows = ["broken" if k in (0, 2, 5) else str(k) for k in range(12)]
    (tmp_path / "x.csv").write_text("\n".join(["x", *rows]))
    code = f"""
        samples = aj.data.from_csv({str(tmp_path / "x.csv")!r}, skip_damaged=True)
        loader = aj.data.Loader(ranks.shard(samples).batch(2))
        seen = [ranks.all_gather(aj.tree.leaves(batch)[0]).ravel().tolist() for batch in loader]
        assert [len(batch) for batch in seen] == [4, 4, 4]
        assert set(sum(seen, [])) == set(range(12)) - {{0, 2, 5}}
        assert ranks.all_sum(loader.skipped) == 3
    """
    succeeds(launch(2, python(code)))


@pytest.mark.parametrize("variable", ["PMI_SIZE", "PMIX_RANK", "SLURM_STEP_NUM_TASKS"])
def test_a_launched_program_never_runs_alone(variable, tmp_path):
    job = run_alone(
        python("ranks.size()"), ADJOIN_MPI_LIBRARY=tmp_path / "none.so", **{variable: 4}
    )
    ends_with(job, f"a launcher started this program ({variable}=4)", "none.so")


def test_the_library_of_another_launcher_is_refused():
    library = installed("MPICH") / "lib/libmpi.so.12"
    job = run_alone(python("ranks.size()"), ADJOIN_MPI_LIBRARY=library, OMPI_COMM_WORLD_SIZE=2)
    ends_with(job, "OMPI_COMM_WORLD_SIZE=2, but MPI counts 1", "MPICH")


def test_an_unknown_library_is_refused(tmp_path):
    ends_with(run_alone(python("ranks.size()"), ADJOIN_MPI_LIBRARY="libm.so.6"), "has no MPI_")
    source, library = tmp_path / "other.c", tmp_path / "other.so"
    source.write_text(
        'int MPI_Get_library_version(char* s, int* n) { __builtin_strcpy(s, "Own 1"); return 0; }'
    )
    compiler = built("CONDA_PREFIX") / "bin/x86_64-conda-linux-gnu-gcc"
    subprocess.run([compiler, "-shared", "-fPIC", source, "-o", library], check=True)
    ends_with(run_alone(python("ranks.size()"), ADJOIN_MPI_LIBRARY=library), "not known: Own 1 in")
