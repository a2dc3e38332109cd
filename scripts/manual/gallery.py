"""The manual's gallery: a page for each file or folder in examples/."""

import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
LANGUAGES = {".py": "python", ".cpp": "cpp", ".h": "cpp", ".c": "c", ".txt": "cmake"}
OPENING_COMMENT = re.compile(r'"""(?s:(.*?))"""|/\*(?s:(.*?))\*/|((?://.*\n)+)')
#: The end of a paragraph that only leads to a command line.
USAGE = re.compile(r"(?<=\.) (Build it .*|[^.]*:)$|:( \w+ \[\w+\])?$")


def files_of(path: Path) -> list[Path]:
    """The file, or those in the folder with its program first."""
    files = (file for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file())
    return sorted(files, key=lambda file: (file.stem != "main", file.name.lower()))


def listings(path: Path) -> str:
    blocks = (
        f"## {file.name}\n\n````{LANGUAGES.get(file.suffix, 'text')}\n{file.read_text()}````\n\n"
        for file in files_of(path)
    )
    return "".join(blocks)


def page_of(example: Path) -> str:
    return f"example-{example.name.replace('.', '-')}.md"


def summary(program: Path) -> str:
    """The first paragraph of the comment that a program opens with, without any usage."""
    comment = OPENING_COMMENT.match(program.read_text())
    if not comment:
        sys.exit(f"{program}: begin it with a comment that says what it does")
    text = re.sub(r"(?m)^(//| \*)", "", "".join(comment.groups("")))
    paragraph = " ".join(re.split(r"\n\s*\n", text)[0].split())
    return USAGE.sub("", paragraph).rstrip(".")


def write(source: Path, with_plots: bool) -> str:
    """Writes the examples' pages, and gives the text that leads to them."""
    examples = sorted(
        path
        for path in EXAMPLES.iterdir()
        if path.name not in ("CMakeLists.txt", "__pycache__") and files_of(path)
    )
    drawn, others = [], []
    for example in examples:
        program, page = files_of(example)[0], page_of(example)
        link, text = f"[{example.name}]({page})", f"{summary(program)}."
        printed = ""
        if with_plots and program.suffix == ".py" and '"--plot"' in program.read_text():
            plot = f"{example.stem}.png"
            command = [sys.executable, str(program), "--plot", plot]
            output = subprocess.check_output(command, cwd=source, text=True)
            text += f"\n\n![The plot that {example.name} draws]({plot})"
            printed = f"It prints:\n\n```text\n{output}```\n\n"
            drawn.append(f"### {link}\n\n{text}\n\n")
        else:
            others.append(f"| {link} | {text} |\n")
        (source / page).write_text(f"# {example.name}\n\n{text}\n\n{printed}{listings(example)}")
    return (
        f"## With plots\n\n{''.join(drawn)}"
        f"## More examples\n\n| Example | What it does |\n| --- | --- |\n{''.join(others)}\n"
        "```{toctree}\n:hidden:\n:glob:\n\nexample-*\n```\n"
    )
