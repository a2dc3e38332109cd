"""Builds the manual as a site: the pages, a reference and a gallery. Any broken link fails it.

It writes Sphinx's sources into OUTPUT/source, and the site into OUTPUT/html.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gallery
import site_checks
import site_reference

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
DOCS = ROOT / "docs"
PAGES = [*sorted(DOCS.glob("*.md")), ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]
#: Matches code too, so that what only looks like a link there is passed over.
CODE_OR_LINK = re.compile(r"(?ms)^ *```.*?^ *```|`[^`\n]*`|\]\((?P<path>[^)#:\s]+)(?=[)#])")


def place_in_site(path: Path, source: Path) -> str:
    """Where a link to that file of the repository leads. Files that are not pages get one."""
    if path in PAGES or not path.exists():  # Sphinx reports the link to a missing file.
        return path.name
    if path == ROOT / "README.md":
        return "index.md"
    if path.suffix in (".svg", ".png"):
        return Path(shutil.copy(path, source)).name
    if path == gallery.EXAMPLES:
        return "examples.md"
    if path.is_relative_to(gallery.EXAMPLES):
        return gallery.page_of(gallery.EXAMPLES / path.relative_to(gallery.EXAMPLES).parts[0])
    name = path.relative_to(ROOT)
    page = f"file-{'-'.join(name.parts)}.md"
    settings = "---\norphan: true\nnosearch: true\n---\n"
    (source / page).write_text(f"{settings}# {name}\n\n{gallery.listings(path)}")
    return page


def copy_page(page: Path, source: Path, ending: str) -> None:
    def moved(match: re.Match[str]) -> str:
        if not match["path"]:
            return match[0]
        return "](" + place_in_site((page.parent / match["path"]).resolve(), source)

    (source / page.name).write_text(f"{CODE_OR_LINK.sub(moved, page.read_text())}\n{ending}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "build/docs")
    parser.add_argument("--no-plots", action="store_true", help="do not run the examples")
    args = parser.parse_args()
    source, html, xml = (args.output.resolve() / name for name in ("source", "html", "xml"))
    for folder in (source, html, xml):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)

    environment = os.environ | {"ADJOIN_DOXYGEN_XML": str(xml)}
    subprocess.run(["doxygen", HERE / "Doxyfile"], cwd=ROOT, env=environment, check=True)
    site_reference.drop_private(xml)
    endings = {
        "index.md": (HERE / "navigation.md").read_text(),
        "python-reference.md": site_reference.write_python(source),
        "cpp-reference.md": site_reference.write_cpp(source, ROOT / "include", xml),
        "examples.md": gallery.write(source, with_plots=not args.no_plots),
    }
    for page in PAGES:
        copy_page(page, source, endings.get(page.name, ""))

    sphinx = ["sphinx-build", "--quiet", "--fail-on-warning", "--conf-dir", str(HERE)]
    built = subprocess.run(
        [*sphinx, "--doctree-dir", source / ".trees", source, html], env=environment, check=False
    )
    faults = [*site_checks.bad_links(html), *site_checks.missing_names(html, xml)]
    for fault in faults:
        print(fault)
    if faults or built.returncode != 0:
        print("docs: FAILED")
        return 1
    print(f"docs: open {(html / 'index.html').as_uri()}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
