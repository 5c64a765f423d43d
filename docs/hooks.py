"""MkDocs hooks that add the repository's other pages to the site.

Links are written as paths in the repository, so that they work in plain Markdown. The hooks turn them into paths in
the site.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
RENAMED = {"README.md": "overview.md", "CHANGELOG.md": "changelog.md"}
INCLUDED = (*RENAMED, "models/*.md", "models/*.lp", "examples/*.py", "benchmarks/*.toml")
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#]+")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Adds the included files from outside docs/."""
    for pattern in INCLUDED:
        for path in sorted(ROOT.glob(pattern)):
            files.append(File.generated(config, site_path(path), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Rewrites a page's relative links to where their targets are in the site."""
    folder = Path(page.file.abs_src_path).parent
    site_folder = posixpath.dirname(page.file.src_uri) or "."
    return RELATIVE_LINK.sub(lambda link: posixpath.relpath(site_path(folder / link[0]), site_folder), markdown)


def site_path(path: Path) -> str:
    """Returns the place in the site of a file in the repository."""
    name = path.resolve().relative_to(ROOT).as_posix()
    return RENAMED.get(name, name.removeprefix("docs/"))
