"""Every example in the README and docs/ runs, and every link leads somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from places import ROOT

import regretopt
from regretopt.io.instances.schema import validate

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
RUN_BY_CI = ("uv run pytest", "pip install")
"""The first is this run, and .ci/install-check does the second."""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, serve):
    for folder in ("instances", "benchmarks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    environment, url = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}, ""
    for language, code in BLOCK.findall(page.read_text()):
        assert language in ("sh", "python", "toml", "html", "csv", "text")
        if language == "toml":
            check_instance(tomllib.loads(code))
        if language == "sh":
            lines = [line.removeprefix("uv run ") for line in code.splitlines() if not line.startswith(RUN_BY_CI)]
            for line in [line for line in lines if line.startswith("regretopt serve")]:
                url = serve(*shlex.split(line, comments=True)[2:], "--port", 0).url
                lines.remove(line)
            code = "\n".join(lines).replace("http://127.0.0.1:8000/", url)
        if language in ("sh", "python"):
            command = ["bash", "-euo", "pipefail", "-c", code] if language == "sh" else [sys.executable, "-c", code]
            done = subprocess.run(
                command, input="\n1\n2\n", cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, code + done.stderr


def check_instance(data):
    """A whole one is solved. A fragment, or one that names files, must at least have the right shape."""
    if "attributes" in data:
        assert regretopt.solve(regretopt.load(data)).status == "optimal"
    else:
        validate(data if "model" in data else {"catalog": {}} | data)


@pytest.mark.parametrize("page", [*PAGES, *sorted((ROOT / "models").glob("*.md"))], ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
