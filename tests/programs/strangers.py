"""The installed library or the wheel, beside another BLAS, OpenMP, MPI or LLVM.

The strangers come from the toolchain and the system. For Intel's OpenMP and MKL too, install the
packages `intel-openmp` and `mkl` with pip, and set ADJOIN_INTEL_LIBRARIES to their `lib` folder.
LLVM's OpenMP stands in for Intel's otherwise: they find each other in the same way.
"""

import os
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

TOOLCHAIN = Path(sys.prefix)
SYSTEM = Path("/usr/lib/x86_64-linux-gnu")
INTEL = Path(os.environ.get("ADJOIN_INTEL_LIBRARIES", "$ADJOIN_INTEL_LIBRARIES"))
MPICH = Path(os.environ.get("ADJOIN_MPICH", "$ADJOIN_MPICH"))

OPENMPS = {
    "LLVM's": (TOOLCHAIN, "lib/libomp.so"),
    "GNU's": (SYSTEM, "libgomp.so.1"),
    "Intel's": (INTEL, "libiomp5.so"),
}
OTHERS = {
    "another OpenBLAS": (TOOLCHAIN, "lib/libopenblas.so.0"),
    "the reference BLAS": (SYSTEM, "blas/libblas.so.3"),
    "the reference LAPACK": (SYSTEM, "lapack/liblapack.so.3"),
    "MKL": (INTEL, "libmkl_rt.so*"),
    "another LLVM": (SYSTEM, "libLLVM-*.so.1"),
}
THEIR_SYMBOLS = [
    "cblas_dgemm",
    "dgemm_",
    "dgetrf_",
    "LAPACKE_dgetrf_work",
    "openblas_set_num_threads",
    "GOMP_parallel",
    "omp_get_max_threads",
    "__kmpc_fork_call",
    "LLVMContextCreate",
    "MPI_Init",
]
QUESTIONS_TO_THE_HOST = {"omp_in_parallel", "__kmpc_global_num_threads"}

PRELUDE = """
import ctypes, os, sys
def load(path):
    return ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
def check_work():
    assert abs(work() - 600) < 1e-9
def team_size(openmp):
    members = []
    member = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: members.append(None))
    openmp.GOMP_parallel(member, None, 0, 0)
    return len(members)
"""


class BesideStrangers:
    """For a TestCase with `python`, and with code in `loads_adjoin` that defines two functions.

    They do what those of user_project/guest.cpp do.
    """

    def find(self, folder, pattern):
        found = sorted(folder.glob(pattern))
        if not found:
            self.skipTest(f"there is no {folder / pattern}")
        return str(found[0])

    def run_parts(self, *parts, launcher=(), **variables):
        script = "\n".join(map(textwrap.dedent, (PRELUDE, *parts)))
        with tempfile.TemporaryDirectory() as home:
            environment = {"PATH": "/usr/bin:/bin", "HOME": home, **variables}
            command = [*launcher, self.python, "-c", script]
            job = subprocess.run(
                command, env=environment, cwd="/", capture_output=True, text=True, timeout=200,
                check=False,
            )  # fmt: skip
        self.assertEqual(job.returncode, 0, job.stderr[-2000:])
        return job

    def in_both_orders(self, theirs):
        ours = self.loads_adjoin + "\ncheck_work()"
        return {"theirs first": (theirs, ours), "ours first": (ours, theirs)}.items()

    def test_works_beside_another_openmp_and_leaves_it_alone(self):
        for name, place in OPENMPS.items():
            with self.subTest(name):
                theirs = f"""
                    openmp = load({self.find(*place)!r})
                    openmp.omp_set_num_threads(3)
                    assert team_size(openmp) == 3
                """
                afterwards = "check_work(); assert team_size(openmp) == 3"
                for order, parts in self.in_both_orders(theirs):
                    with self.subTest(order):
                        self.run_parts(*parts, afterwards)

    def test_starts_no_threads_inside_a_parallel_region_of_the_host(self):
        in_a_team = """
            def count_threads():
                return len(os.listdir("/proc/self/task"))
            def member(_):
                if openmp.omp_get_thread_num() == 0:
                    before = count_threads()
                    check_work()
                    started.append(count_threads() - before)
            started = []
            openmp.GOMP_parallel(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(member), None, 2, 0)
            assert started == [0], started
        """
        for name, place in OPENMPS.items():
            with self.subTest(name):
                theirs = f"openmp = load({self.find(*place)!r})"
                self.run_parts(theirs, self.loads_adjoin, in_a_team)

    def test_no_symbol_is_bound_across(self):
        for name, place in (OPENMPS | OTHERS).items():
            with self.subTest(name):
                path = self.find(*place)
                for order, parts in self.in_both_orders(f"load({path!r})"):
                    log = self.run_parts(*parts, LD_DEBUG="bindings", LD_BIND_NOW="1").stderr
                    bindings = re.findall(r"binding file (\S+) .* to (\S+) .* `(\w+)", log)
                    self.assertTrue(any(path in files for *files, _ in bindings))
                    crossing = {
                        symbol
                        for *files, symbol in bindings
                        if path in files
                        and any(re.search(r"/libadjoin(-omp)?\.so", file) for file in files)
                        # Every C++ library has its own copies of the standard templates.
                        and not re.match(r"_Z(T[ISV]|GV|Z)?N?K?(St|9__gnu_cxx)", symbol)
                    }
                    self.assertLessEqual(crossing, QUESTIONS_TO_THE_HOST, order)

    def test_changes_nothing_in_the_process(self):
        before = """
            def variables():
                table = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
                return list(iter(lambda rows=iter(table): next(rows), None))
            environment = variables()
        """
        after = f"""
            import threading
            core = {{min(os.sched_getaffinity(0))}}
            def pinned():
                os.sched_setaffinity(0, core)
                check_work()
                masks.append(os.sched_getaffinity(0))
            masks = []
            thread = threading.Thread(target=pinned)
            thread.start(), thread.join(), pinned()
            if os.fork() == 0:
                os._exit(os.sched_getaffinity(0) != core)
            assert masks == [core, core], masks
            assert os.wait()[1] == 0, "a child has lost its parent's affinity"
            assert variables() == environment
            assert not [name for name in {THEIR_SYMBOLS} if hasattr(ctypes.CDLL(None), name)]
        """
        self.run_parts(before, self.loads_adjoin, after)

    def test_ranks_are_not_fooled_by_the_stubs_of_mumps(self):
        launcher = [self.find(MPICH, "bin/mpiexec"), "-launcher", "fork", "-iface", "lo", "-n", "2"]
        theirs = f"load({self.find(TOOLCHAIN, 'lib/libmpiseq.so')!r})"
        ours = self.loads_adjoin + "\nassert sum_over_ranks() == 3"
        afterwards = "assert not hasattr(ctypes.CDLL(None), 'MPI_Iallreduce')"
        for parts in ((theirs, ours), (ours, theirs)):
            self.run_parts(
                *parts, afterwards, launcher=launcher, PATH=f"{MPICH}/bin", UCX_TLS="self,sm",
                FI_PROVIDER="shm",
            )  # fmt: skip
