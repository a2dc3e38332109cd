"""The installed tree, as a distribution's own compiler and CMake see it.

It installs the build in ADJOIN_BUILD. Without that variable it clones this repository's last
commit by its URL, and builds and installs the clone as the documentation says to.
"""

import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from strangers import BesideStrangers

HERE = Path(__file__).resolve().parent
PLAIN = {"PATH": "/usr/bin:/bin"}
# The libstdc++ of GCC 12, and the glibc of the toolchain's sysroot.
NEWEST_VERSIONS = {"GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13), "GLIBC": (2, 28)}


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def has_system_tools():
    if not all(shutil.which(tool, path=PLAIN["PATH"]) for tool in ("g++", "cmake", "make")):
        return False
    return int(output_of("g++", "-dumpversion", env=PLAIN).split(".")[0]) >= 12


def install_a_clone(folder, prefix):
    clone = folder / "clone"
    output_of("git", "clone", "--quiet", HERE.parent.parent.as_uri(), clone)
    environment = {name: value for name, value in os.environ.items() if name != "ADJOIN_BUILD_DIR"}
    output_of(clone / "dev", "install", prefix, env=environment)
    shutil.rmtree(clone)


class Installation(BesideStrangers, unittest.TestCase):
    python = sys.executable

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        first_place = cls.folder / "first place"
        if build := os.environ.get("ADJOIN_BUILD"):
            output_of(os.environ["CMAKE"], "--install", build, "--prefix", first_place)
        else:
            install_a_clone(cls.folder, first_place)
        cls.prefix = first_place.rename(cls.folder / "moved")
        cls.binaries = [cls.prefix / "bin/adjoin", *(cls.prefix / "lib").rglob("*.so*")]

    @classmethod
    @functools.cache
    def user_project(cls):
        """Its source and its build."""
        source = shutil.copytree(HERE / "user_project", cls.folder / "user")
        build = source / "build"
        found = f"-DCMAKE_PREFIX_PATH={cls.prefix}"
        output_of("cmake", "-S", source, "-B", build, found, "-DCMAKE_CXX_COMPILER=g++", env=PLAIN)
        output_of("cmake", "--build", build, env=PLAIN)
        return source, build

    @property
    def loads_adjoin(self):
        if not has_system_tools():
            self.skipTest("the system lacks cmake, make or g++ 12")
        return (
            f"guest = load({str(self.user_project()[1] / 'libguest.so')!r})\n"
            "work, sum_over_ranks = guest.work, guest.sum_over_ranks\n"
            "work.restype = sum_over_ranks.restype = ctypes.c_double"
        )

    def test_needs_no_symbol_past_gcc_12(self):
        symbols = output_of(os.environ.get("OBJDUMP", "objdump"), "-T", *self.binaries)
        for family, newest in NEWEST_VERSIONS.items():
            versions = re.findall(rf"\b{family}_([\d.]+)", symbols)
            self.assertLessEqual(max(tuple(map(int, v.split("."))) for v in versions), newest)

    def test_brings_all_but_the_c_and_cxx_libraries(self):
        listing = output_of("ldd", self.prefix / "bin/adjoin", env=PLAIN)
        libraries = dict(re.findall(r"(\S+) => (.*) \(", listing))
        self.assertNotIn("not found", listing)
        self.assertIn("libadjoin-omp.so", libraries)
        for name, path in libraries.items():
            if re.match(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.", name):
                self.assertRegex(path, r"^(/usr)?/lib")
            else:
                self.assertTrue(Path(path).is_relative_to(self.prefix), path)

    def test_the_program_runs(self):
        self.assertRegex(output_of(self.prefix / "bin/adjoin", "--version", env=PLAIN), r"\d\.\d")

    @unittest.skipUnless(has_system_tools(), "the system lacks cmake, make or g++ 12")
    def test_serves_a_project_built_by_the_system_tools(self):
        source, build = self.user_project()
        slope, error, own_error, total, dot = output_of(build / "user", env=PLAIN).splitlines()
        self.assertEqual(float(dot), 64)
        self.assertEqual((float(slope), own_error, float(total)), (12, "caught my own", 100))
        self.assertRegex(error, rf"^caught {re.escape(str(source))}/main.cpp:\d+: ")
        self.assertEqual(float(output_of(build / "importer", cwd=source, env=PLAIN)), 6)

    @unittest.skipUnless(has_system_tools(), "the system lacks cmake, make or g++ 12")
    def test_compiles_a_model_as_a_step_of_a_c_project(self):
        source, build = HERE.parents[1] / "examples/hanging_chain", self.folder / "chain"
        output_of(
            "cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}", env=PLAIN
        )
        output_of("cmake", "--build", build, env=PLAIN)
        printed = output_of(build / "hanging_chain", "10", env=PLAIN)
        self.assertIn("supports carry 98.1000, and it weighs 98.1000", printed)
        self.assertNotIn("adjoin", output_of("ldd", build / "hanging_chain", env=PLAIN))


if __name__ == "__main__":
    unittest.main()
