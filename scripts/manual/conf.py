"""Sphinx's settings for the manual. make_site.py writes its sources."""

import os
import sys
import types
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils.nodes import Text
from pygments.lexers.special import TextLexer
from sphinx.addnodes import pending_xref
from sphinx.domains.cpp import CPPDomain
from sphinx.util.typing import stringify_annotation

import adjoin
from adjoin._base import typing as aliases

sys.path.insert(0, str(Path(__file__).parent))

import site_reference

project = "Adjoin"
release = adjoin.__version__
extensions = ["breathe", "myst_parser", "sphinx.ext.autodoc"]

# Anchors are spelled as on a code host, so one link serves both.
myst_heading_anchors = 4
highlight_language = "text"
smartquotes = False

autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "special-members": "__call__",
}
python_use_unqualified_type_names = True
maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"

breathe_projects = {"adjoin": os.environ["ADJOIN_DOXYGEN_XML"]}
breathe_default_project = "adjoin"
breathe_default_members = ("members", "undoc-members")
breathe_domain_by_extension = {"h": "cpp"}
breathe_show_include = False
# Doxygen also writes each concept in parts, which Breathe has no use for.
warnings.filterwarnings("ignore", ".*conceptparts")
# Each header opens the namespace again.
suppress_warnings = ["duplicate_declaration.cpp"]

html_theme = "furo"
html_title = f"Adjoin {release}"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False
# A browser would have to fetch each page for these, which it refuses under file://.
html_show_search_summary = False

#: The unions that have names, with the longest first, since one can hold another.
_UNIONS = sorted(
    (
        (stringify_annotation(value, "smart"), name)
        for name, value in vars(aliases).items()
        if isinstance(value, types.UnionType)
    ),
    key=lambda pair: -len(pair[0]),
)


def _with_aliases(*event: Any) -> tuple[str | None, ...]:
    """Puts back the names of unions, which Python has expanded."""
    texts = event[-2:]
    for union, name in _UNIONS:
        texts = tuple(text and text.replace(union, name) for text in texts)
    return texts


def _docstring(*event: Any) -> None:
    lines = event[-1]
    lines[:] = [*site_reference.as_rst("\n".join(lines)).splitlines(), ""]


def _unlink_namesakes(_: Any, page: Any) -> None:
    """In a signature these are the language's own, and not Adjoin's functions of the same names."""
    for link in list(page.findall(pending_xref)):
        if link["reftarget"] in ("bool", "complex", "std"):
            link.parent.replace(link, Text(link["reftarget"]))


def _without_parameters(domain: Any, objects: Any = CPPDomain.get_objects) -> Iterator[Any]:
    """Otherwise a search for a C++ function also lists each of its parameters."""
    return (each for each in objects(domain) if not each[2].endswith("Param"))


def setup(app: Any) -> None:
    CPPDomain.get_objects = _without_parameters
    app.add_lexer("ir", TextLexer)
    app.connect("doctree-read", _unlink_namesakes)
    app.connect("autodoc-process-signature", _with_aliases)
    app.connect("autodoc-process-docstring", _docstring)
