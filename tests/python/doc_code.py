"""Takes the code out of the docs. Run as a program, it writes a page's C++ as one source file."""

import re
import sys
from pathlib import Path


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def promised_output(blocks):
    """The comments on the lines that print."""
    return re.findall(r"(?:print\(|cout).*  (?:#|//) (.*)", "".join(blocks))


if __name__ == "__main__":
    page, source = map(Path, sys.argv[1:])
    scopes = "".join(f"{{\n{block}}}\n" for block in code_blocks(page, "cpp"))
    source.write_text(
        f"#include <adjoin/adjoin.h>\n#include <iostream>\nint main() {{\n{scopes}}}\n"
    )
