import contextlib
import gc
import io
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(20_000)  # at the default of 700, collections take a sixth of the time

LONG = ("tests/test_manual.py", "tests/bench/", "tests/learning/")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that use the browser. Long tests go first, so that no worker is left alone with one at the end."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)
    items.sort(key=lambda item: not item.nodeid.startswith(LONG))


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk all that the tests import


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
    """Runs the command line in a folder of its own, but in this process, which saves a second or two of imports."""
    from regretopt.cli import main

    def run(*words, typed=""):
        arguments, code = ["regretopt", *map(str, words)], 0
        streams = [io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8") for text in (typed, "", "")]
        with pytest.MonkeyPatch.context() as patch, contextlib.chdir(tmp_path):
            patch.setattr(sys, "argv", arguments)
            for name, stream in zip(("stdin", "stdout", "stderr"), streams, strict=True):
                patch.setattr(sys, name, stream)
            try:
                main()
            except SystemExit as stop:
                code = stop.code or 0
        for stream in streams:
            stream.seek(0)
        return subprocess.CompletedProcess(arguments, code, streams[1].read(), streams[2].read())

    return run


@pytest.fixture
def postgres():
    """Makes empty databases on the server that REGRETOPT_TEST_POSTGRES names.

    They are dropped after each test: a drop forces a checkpoint, which writes every other new database to disk.
    """
    if "REGRETOPT_TEST_POSTGRES" not in os.environ:
        pytest.skip("needs PostgreSQL: set REGRETOPT_TEST_POSTGRES to a URL")
    import psycopg
    import sqlalchemy

    url, names = sqlalchemy.make_url(os.environ["REGRETOPT_TEST_POSTGRES"]), []
    with psycopg.connect(os.environ["REGRETOPT_TEST_POSTGRES"], autocommit=True) as admin:

        def create():
            names.append(f"regretopt_test_{uuid.uuid4().hex}")
            admin.execute(f"CREATE DATABASE {names[-1]}")
            return url.set(database=names[-1]).render_as_string(hide_password=False)

        yield create
        for name in names:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    return str(tmp_path / "test.db") if request.param == "sqlite" else request.getfixturevalue("postgres")()


@pytest.fixture
def serve(tmp_path):
    """Starts servers on free loopback ports. Each is its process, with `.url`."""
    servers = []

    def serve(*words):
        command = [sys.executable, "-m", "regretopt", "serve", "--port", "0", *map(str, words)]
        servers.append(server := subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path))
        server.url = next(line for line in server.stderr if line.startswith("Serving")).split()[-1]
        return server

    yield serve
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture
def untraced(monkeypatch):
    """Keeps a user's optimiser in use after the first question, as a front that is too large to trace does."""
    monkeypatch.setattr("regretopt.spaces.optimiser.oracle.MOST_TRACED", 0)
    monkeypatch.setattr("regretopt.spaces.optimiser.oracle.ROUGH_GAP", -1)
