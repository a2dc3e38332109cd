"""libadjoin as a distribution's own compiler sees it."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

LIBRARY = Path(os.environ["ADJOIN_LIBRARY"])
HERE = Path(__file__).parent
SYSTEM_COMPILER = Path("/usr/bin/g++")
# The libstdc++ of GCC 12.
NEWEST_VERSIONS = {"GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13)}


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def has_system_compiler():
    if not SYSTEM_COMPILER.exists():
        return False
    return int(output_of(SYSTEM_COMPILER, "-dumpversion").split(".")[0]) >= 12


class Library(unittest.TestCase):
    def test_needs_no_libstdcxx_past_gcc_12(self):
        symbols = output_of(os.environ["OBJDUMP"], "-T", LIBRARY)
        for family, newest in NEWEST_VERSIONS.items():
            versions = re.findall(rf"\b{family}_([\d.]+)", symbols)
            self.assertLessEqual(max(tuple(map(int, v.split("."))) for v in versions), newest)

    @unittest.skipUnless(has_system_compiler(), "there is no system g++ of version 12 or later")
    def test_serves_a_program_built_by_the_system_compiler(self):
        plain = {"PATH": "/usr/bin:/bin"}
        source = HERE / "system_user.cpp"
        compile_options = ["-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{HERE}/../../include"]
        link_options = [f"-L{LIBRARY.parent}", "-ladjoin", f"-Wl,-rpath,{LIBRARY.parent}"]
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder) / "user"
            command = [SYSTEM_COMPILER, *compile_options, source, *link_options, "-o", program]
            output_of(*command, env=plain)
            slope, error, slope_again = output_of(program, env=plain).splitlines()
        self.assertEqual((slope, slope_again), ("12", "27"))
        self.assertRegex(error, rf"^caught {re.escape(str(source))}:\d+: ")


if __name__ == "__main__":
    unittest.main()
