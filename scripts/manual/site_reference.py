"""The manual's reference: pages that ask autodoc for Python's names, and Breathe for C++'s."""

import importlib
import inspect
import pkgutil
import re
import sys
from collections import defaultdict
from pathlib import Path
from types import ModuleType
from xml.etree import ElementTree

#: The title and the summary of each page, by its name.
Rows = dict[str, tuple[str, str]]

SECTIONS = {"adjoin.transforms": "Transforms and control flow", "adjoin.arrays": "Array functions"}
#: For the private modules whose own names would make poor titles.
TITLES = {
    "adjoin": "Array",
    "compiled": "Real-time calls and settings",
    "control": "Control flow",
    "custom": "Custom derivatives",
    "data_types": "Questions about types",
    "definitions": "Named functions",
    "dtypes": "Element types",
    "implicit": "Implicit differentiation",
    "jit": "Compiling",
    "missing": "Ignoring NaN",
    "objects": "Python's objects",
    "vmap": "Batching",
}


def public_modules(name: str = "adjoin") -> list[ModuleType]:
    module = importlib.import_module(name)
    children = (child.name for child in pkgutil.iter_modules(getattr(module, "__path__", [])))
    below = (public_modules(f"{name}.{child}") for child in children if not child.startswith("_"))
    return [module, *(each for modules in below for each in modules)]


def public_names(module: ModuleType) -> list[str]:
    # The package's own `__all__` leaves out the names that would hide built-in ones.
    names = dir(module) if module.__name__ == "adjoin" else module.__all__
    return [
        name
        for name in sorted(names, key=str.lower)
        if not name.startswith("_") and not inspect.ismodule(getattr(module, name))
    ]


def entry(module: ModuleType, name: str) -> str:
    value = getattr(module, name)
    if inspect.isclass(value):
        kind = "exception" if issubclass(value, Exception) else "class"
        return f".. auto{kind}:: {name}\n\n"
    if callable(value) and type(value).__name__ != "DType":
        return f".. autofunction:: {name}\n\n"
    return f".. py:data:: {name}\n   :value: {value!r}\n\n"


def heading(title: str) -> str:
    return f"{title}\n{'=' * len(title)}\n\n"


def contents(rows: Rows) -> str:
    """A table of the pages, and their place in the sidebar."""
    rows = dict(sorted(rows.items(), key=lambda row: row[1]))
    table = "".join(f"| [{title}]({page}.rst) | {text} |\n" for page, (title, text) in rows.items())
    pages = "\n".join(rows)
    return f"| Page | Holds |\n| --- | --- |\n{table}\n```{{toctree}}\n:hidden:\n\n{pages}\n```\n\n"


def first_paragraph(text: str) -> str:
    return " ".join(text.split("\n\n")[0].split()).replace("|", r"\|")


def topic_of(name: str, package: ModuleType) -> ModuleType:
    """The private module that gives the package this name, if there is one."""
    modules = (module for key, module in list(sys.modules.items()) if key.startswith("adjoin._"))
    value = getattr(package, name)
    return next(
        (m for m in modules if name in getattr(m, "__all__", ()) and getattr(m, name) is value),
        package,
    )


def write_python(source: Path) -> str:
    """Writes a page for each topic and each submodule, and gives the text that leads to them."""
    package, *submodules = public_modules()
    topics = defaultdict(list)
    for name in public_names(package):
        topics[topic_of(name, package)].append(name)

    sections: dict[str, Rows] = {title: {} for title in ("Core", *SECTIONS.values(), "Modules")}
    for topic, names in topics.items():
        *folder, stem = topic.__name__.replace("._", ".").split(".")
        title, text = TITLES.get(stem, stem.replace("_", " ").capitalize()), topic.__doc__ or ""
        entries = "".join(entry(package, name) for name in names)
        if topic is package:
            text = "The array class with its methods, the constants, and a few other names."
            # Users reach this class through `x.at[i]`, and never by its name.
            entries += ".. autoclass:: adjoin._arrays.indexing.Selection\n"
        page = "-".join(["python", *folder[1:], stem])
        opening = f"{heading(title)}{as_rst(text)}\n\n.. currentmodule:: adjoin\n\n"
        (source / f"{page}.rst").write_text(opening + entries)
        sections[SECTIONS.get(".".join(folder), "Core")][page] = title, first_paragraph(text)
    for module in submodules:
        title, page = module.__name__, f"python-{module.__name__.replace('.', '-')}"
        entries = "".join(entry(module, name) for name in public_names(module))
        opening = f"{heading(title)}.. automodule:: {title}\n   :no-members:\n\n"
        (source / f"{page}.rst").write_text(opening + entries)
        sections["Modules"][page] = title, first_paragraph(module.__doc__ or "")
    return "".join(f"## {title}\n\n{contents(rows)}" for title, rows in sections.items())


def drop_private(xml: Path) -> None:
    """Doxygen's XML has a class's private parts too, and Breathe would show them."""
    for file in (*xml.glob("class*.xml"), *xml.glob("struct*.xml"), *xml.glob("namespace*.xml")):
        tree = ElementTree.parse(file)
        # Members go first, so that a section which they leave empty goes too.
        for parent in (*tree.iter("sectiondef"), *tree.iter("compounddef")):
            for child in list(parent):
                is_hidden = child.get("prot", "public") != "public"
                if child.get("kind") == "friend" and child.tag == "memberdef":
                    is_hidden = not child.findtext("argsstring")  # A function is public anywhere.
                if is_hidden or (child.tag == "sectiondef" and len(child) == 0):
                    parent.remove(child)
        tree.write(file)


def write_cpp(source: Path, include: Path, xml: Path) -> str:
    """Writes a page for each public header, and gives the text that leads to them."""
    # Breathe leaves concepts out of a header's page, unless it is asked for each.
    concepts = defaultdict(list)
    for file in sorted(xml.glob("concept*.xml")):
        concept = ElementTree.parse(file).getroot()[0]
        place = next(concept.iter("location")).attrib["file"]
        concepts[Path(place).name].append(concept.findtext("compoundname"))

    rows = {}
    for header in include.rglob("*.h"):
        name = header.relative_to(include)
        if "detail" in name.parts:
            continue
        comment = re.match(r"(?://.*\n)*", header.read_text())
        text = re.sub(r"(?m)^// ?", "", comment[0] if comment else "")
        page, title = f"cpp-{'-'.join(name.with_suffix('').parts[1:])}", str(name)
        entries = f".. doxygenfile:: {name.name}\n\n"
        entries += "".join(f".. doxygenconcept:: {each}\n\n" for each in concepts[name.name])
        (source / f"{page}.rst").write_text(f"{heading(title)}{as_rst(text)}\n\n{entries}")
        rows[page] = title, first_paragraph(text)
    return contents(rows)


def as_rst(text: str) -> str:
    """Docstrings are plain text, with code in backticks or indented, and lists under "Args:"."""

    def escaped(match: re.Match[str]) -> str:
        return f"\\ `{match[0]}`\\ " if len(match[0]) > 1 else f"\\{match[0]}"

    def converted(paragraph: str) -> str:
        if paragraph.startswith(" "):
            return f".. code-block:: python\n\n{paragraph}"
        lines = re.sub(r"(?m)^    ([\w*][\w, ]*): ", r"- `\1`: ", paragraph.removeprefix("Args:\n"))
        flowing = re.sub(r"\n(?!- ) *", " ", lines)
        return re.sub(r"`[^`]+`|[*|_\\`]", escaped, flowing)

    return "\n\n".join(map(converted, re.split(r"\n\n+", text.strip("\n"))))
