"""Checks of the finished site, which do not take the generator's word for anything."""

import inspect
import re
from collections.abc import Iterator
from html import unescape
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import site_reference

ADDRESS = re.compile(r'<(\w+)\b[^<>]*?\s(?:href|src)="([^"]*)"')
REMOTE_IN_STYLE = re.compile(r"""(?:url\(|@import)\s*["']?(?:https?:)?//""")


def anchors_in(html: Path) -> dict[Path, set[str]]:
    pages = html.rglob("*.html")
    return {page: set(re.findall(r'\sid="([^"]*)"', page.read_text())) for page in pages}


def bad_links(html: Path) -> Iterator[str]:
    """Links to missing files or anchors, and whatever a browser would fetch from another host."""
    anchors = anchors_in(html)
    for page in anchors:
        for tag, address in set(ADDRESS.findall(page.read_text())):
            parts = urlsplit(unescape(address))
            target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
            if parts.scheme == "file":
                yield f"{page.name}: leaves the site for {address}"
            elif parts.scheme or parts.netloc:
                if tag != "a" and parts.scheme != "data":
                    yield f"{page.name}: fetches {address}"
            elif not target.is_file() or not target.is_relative_to(html):
                yield f"{page.name}: there is no {address}"
            elif parts.fragment and unquote(parts.fragment) not in anchors.get(target, ()):
                yield f"{page.name}: there is no anchor {address}"
    for style in html.rglob("*.css"):
        if REMOTE_IN_STYLE.search(style.read_text()):
            yield f"{style.name}: fetches from another host"


def missing_names(html: Path, xml: Path) -> Iterator[str]:
    """Public names of either language that have no entry in the reference."""
    anchors = set[str]().union(*anchors_in(html).values())
    for module in site_reference.public_modules():
        for name in site_reference.public_names(module):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            # A second name for a class has only a link to the first.
            members = vars(value) if inspect.isclass(value) and value.__name__ == name else {}
            for each in [path, *(f"{path}.{key}" for key in members if not key.startswith("_"))]:
                if each not in anchors:
                    yield f"the reference lacks {each}"
    for file in xml.glob("*.xml"):
        root = ElementTree.parse(file).getroot()
        for declaration in (*root.iter("compounddef"), *root.iter("memberdef")):
            is_listed = declaration.get("kind") not in ("dir", "file", "namespace", "page")
            is_public = declaration.get("prot", "public") == "public"
            if is_listed and is_public and declaration.get("id") not in anchors:
                name = declaration.findtext("compoundname") or declaration.findtext("name") or ""
                yield f"the reference lacks {name}, of {file.name}"
