import os
import subprocess
import sys
from pathlib import Path

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def data():
    if "REGRETOPT_DATA" not in os.environ:
        pytest.skip("needs third-party data: set REGRETOPT_DATA")
    return Path(os.environ["REGRETOPT_DATA"]).resolve()


@pytest.fixture(scope="session")
def cases(data):
    return data.parent / "cases"


@pytest.fixture
def run(tmp_path):
    """Runs the command line in a folder of its own."""

    def run(*words, typed=""):
        command = [sys.executable, "-m", "regretopt", *map(str, words)]
        return subprocess.run(command, input=typed, capture_output=True, text=True, cwd=tmp_path, timeout=300)

    return run
