"""Takes the code out of the docs. Run as a program, it writes all their C++ as one source file.

A page's functions and types stand in a namespace of its own, and its other lines run in order. What
they take for granted, and calls of what they only define, are in tests/docs/PAGE.inc.
"""

import re
import sys
from pathlib import Path

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

INCLUDE = re.compile(r"^#include .*\n", re.MULTILINE)
DEFINITION = re.compile(
    r"^(?:template .*\n)?"
    r"(?:struct \w+ \{.*\};"
    r"|(?:struct \w+|[\w:<>]+ (?P<name>\w+)\([^=\n]*\)) \{[^\n}]*\n(?s:.*?)^\};?)",
    re.MULTILINE,
)
STATED_VALUE = re.compile(r"^(double (\w+) = .*;) +// (-?[\d./]+)$", re.MULTILINE)

PROGRAM = """#include <adjoin/adjoin.h>
#include <adjoin/eigen.h>
#include <adjoin/onnx.h>
{includes}
#include <algorithm>
#include <iostream>

void expect(double actual, double expected) {{
  if (std::abs(actual - expected) < 1e-6) return;
  throw std::logic_error(std::to_string(actual) + " is not " + std::to_string(expected));
}}
{pages}
int main(int, char** arguments) {{
  const std::map<std::string, void (*)()> pages = {{{table}}};
  pages.at(arguments[1])();
}}
"""


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return [page for page in PAGES if code_blocks(page, language)]


def promised_output(blocks):
    """The comments on the lines that print."""
    return re.findall(r"(?:print\(|cout).*  (?:#|//) (.*)", "".join(blocks))


def cpp_of(page):
    """The page's definitions, and a function `run` of its other lines."""
    context = ROOT / "tests/docs" / f"{page.stem}.inc"
    given, _, calls = (context.read_text() if context.exists() else "").partition("// Afterwards\n")
    # Each block is a scope within the last, so that it can use a name or define it again.
    blocks = [given, *code_blocks(page, "cpp"), calls]
    text = INCLUDE.sub("", "".join("{\n" + block for block in blocks)) + "}" * len(blocks)
    text = re.sub(r"^ *\.\.\.$", "", text, flags=re.MULTILINE)
    # An absolute path must not lead out of the test's folder.
    text = re.sub(r'"/(?=\w)', '"', text)
    text = STATED_VALUE.sub(r"\1 expect(\2, 1.0 * \3);", text)
    definitions = "".join(f"{match[0]}\n" for match in DEFINITION.finditer(text))
    return f"{definitions}void run() {DEFINITION.sub('', text)}\n"


def cpp_program():
    pages = pages_with("cpp")
    code = "".join(block for page in pages for block in code_blocks(page, "cpp"))
    return PROGRAM.format(
        includes="".join(INCLUDE.findall(code)),
        pages="".join(f"namespace page{k} {{\n{cpp_of(page)}}}\n" for k, page in enumerate(pages)),
        table=", ".join(f'{{"{page.name}", page{k}::run}}' for k, page in enumerate(pages)),
    )


if __name__ == "__main__":
    # An unchanged file is not compiled again.
    source, program = Path(sys.argv[1]), cpp_program()
    if not source.exists() or source.read_text() != program:
        source.write_text(program)
