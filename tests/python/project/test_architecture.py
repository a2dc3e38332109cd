"""The architecture page, and the paths that docs and comments name, against the code."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support import ROOT
from support.doc_code import PAGES, code_blocks

PAGE = ROOT / "docs" / "architecture.md"
FOLDERS = ("bench", "cli", "cmake", "examples", "include", "python", "scripts", "src", "tests")


def test_each_listing_is_what_its_command_prints(tmp_path):
    example = "\n".join(["import adjoin as aj", *code_blocks(PAGE, "python")])
    subprocess.run([sys.executable, "-c", example], cwd=tmp_path, check=True)
    program = Path(os.environ.get("ADJOIN_PROGRAM", ROOT / "build" / "bin" / "adjoin"))
    environment = os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}"}
    listings = code_blocks(PAGE, "ir")
    assert listings
    for listing in listings:
        command, expected = listing.removeprefix("// ").split("\n", 1)
        printed = subprocess.check_output(
            command, shell=True, cwd=tmp_path, env=environment, text=True
        )
        assert printed == "adjoin-ir 2\n\n" + expected


def test_the_table_of_stages_has_the_steps_of_the_pipeline():
    table = re.findall(r"^\| \w+ing \| (.*?) \|", PAGE.read_text(), re.MULTILINE)
    steps = re.findall(r'Step\{"([\w-]+)"', (ROOT / "src/driver/pipeline.cpp").read_text())
    assert steps
    assert re.findall(r"`([\w-]+)`", "".join(table)) == steps


def test_each_source_file_that_is_named_exists():
    files = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*.*") if file.is_file()]
    paths = "".join(f"{file}\n" for file in files)
    folders = "|".join({part for file in files for part in file.relative_to(ROOT).parts[:-1]})
    mention = re.compile(rf"(?<![\w/<.-])((?:{folders})/[\w/]+\.(?:h|cpp|py|cmake))\b")
    texts = {page: page.read_text() for page in [*PAGES, ROOT / "CONTRIBUTING.md"]}
    for file in files:
        if file.suffix in (".h", ".cpp"):
            texts[file] = "\n".join(re.findall(r"//.*", file.read_text()))
    missing = [
        (file.name, path)
        for file, text in texts.items()
        for path in mention.findall(text)
        if f"/{path}\n" not in paths
    ]
    assert missing == []
