"""Nothing acknowledged is lost, and nothing is recorded twice: on SQLite and on PostgreSQL."""

import contextlib
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import sqlalchemy
from places import FIXTURES
from starlette.testclient import TestClient

import regretopt
from regretopt.service.app import create_app
from regretopt.service.storage.database import Storage, WriteConflict
from regretopt.service.storage.engine import open_engine


def test_a_position_is_taken_once(database):
    one, other = Storage(database), Storage(database)
    one.create("a", "p", {"version": 1, "events": [{"n": "\0é"}]})
    other.append("a", 1, [{"n": 1}, {"n": 2}])
    with pytest.raises(WriteConflict):
        one.append("a", 2, [{"n": 8}, {"n": 9}])
    assert one.read("a") == ("p", {"version": 1, "events": [{"n": "\0é"}, {"n": 1}, {"n": 2}]})
    assert one.read("a", skip=3)[1]["events"] == []
    assert one.delete("a")
    with pytest.raises(WriteConflict):
        other.append("a", 3, [{}])
    assert (other.read("a"), list(other.records("p"))) == (None, [])


@pytest.mark.slow
def test_two_workers_start_together_and_record_one_of_two_racing_answers(database, serve):
    with ThreadPoolExecutor(2) as both:
        urls = [
            server.url for server in both.map(lambda _: serve("example:headphones", "--database", database), range(2))
        ]
        state = httpx.post(
            f"{urls[0]}api/interviews", json={"problem": "headphones", "tolerance": 0, "mistakes": 1}
        ).json()
        paths = [f"{url}api/interviews/{state['id']}" for url in urls]
        for turn in range(6):
            choices = (0, turn % 2)
            bodies = [{"question": state["question"]["id"], "choice": choice} for choice in choices]
            responses = list(
                both.map(lambda path, body: httpx.post(f"{path}/answers", json=body, timeout=60), paths, bodies)
            )
            assert sorted(response.status_code for response in responses) == [200, 409 if turn % 2 else 200]
            state, other = (httpx.get(path, timeout=60).json() for path in paths)
            assert (state["question"], state["answers"]) == (other["question"], other["answers"])
            assert len(state["answers"]) == turn + 1
            assert all(r.json()["question"] == state["question"] for r in responses if r.is_success)
            assert state["answers"][-1]["choice"] == next(
                c for c, r in zip(choices, responses, strict=True) if r.is_success
            )


@pytest.mark.slow
def test_a_killed_server_loses_no_acknowledged_answer(database, serve):
    server, acknowledged, enough = serve("example:headphones", "--database", database), {}, threading.Event()

    def keep_answering(_):
        with contextlib.suppress(httpx.TransportError), httpx.Client(base_url=server.url, timeout=60) as client:
            while True:
                state = client.post("api/interviews", json={"problem": "headphones"}).json()
                while state["question"]:
                    body = {"question": state["question"]["id"], "choice": 0}
                    state = acknowledged[state["id"]] = client.post(
                        f"api/interviews/{state['id']}/answers", json=body
                    ).json()
                    if len(state["answers"]) == 4:
                        enough.set()

    with ThreadPoolExecutor(4) as people:
        answering = people.map(keep_answering, range(4))
        enough.wait(120)
        server.kill()
        list(answering)
    url = serve("example:headphones", "--database", database).url
    assert enough.is_set()
    for key, before in acknowledged.items():
        after = httpx.get(f"{url}api/interviews/{key}", timeout=60).json()
        assert after["answers"][: len(before["answers"])] == before["answers"]
        assert len(after["answers"]) > len(before["answers"]) or after["question"] == before["question"]


def test_a_version_1_interview_opens():
    interview = regretopt.Interview.load(FIXTURES / "interview_v1.json", regretopt.load(FIXTURES / "shop.toml"))
    assert [answer.choice for answer in interview.answers] == [1, "tie", "skip", "none"]
    assert (interview.requirements, interview.assumptions) == (["price <= 400"], ["price >= 0.1"])
    assert interview.ask().id == interview.events[-1].id


def fill_as_version_1(database):
    if "://" in database:
        with sqlalchemy.create_engine(database.replace("postgresql:", "postgresql+psycopg:")).begin() as connection:
            connection.connection.execute((FIXTURES / "database_v1.sql").read_text())
    else:
        with contextlib.closing(sqlite3.connect(database)) as connection:
            connection.executescript((FIXTURES / "database_v1.sql").read_text())


def test_commands_that_only_read_leave_an_old_database_as_it_is(database, run):
    fill_as_version_1(database)
    shop, at = FIXTURES / "shop.toml", ("--database", database)
    assert run("purge", "--older-than", "1d", "--dry-run", *at).stdout == "Would delete 0 interviews.\n"
    assert "1 read" in run("report", shop, *at).stdout
    answers = run("answers", shop, *at).stdout
    with open_engine(database, create=False).connect() as connection:
        assert connection.exec_driver_sql("SELECT version_num FROM regretopt_version").scalar() == "1"
    Storage(database)
    assert run("answers", shop, *at).stdout == answers
    assert len(answers.splitlines()) == 3


def test_only_serve_makes_tables(tmp_path, run):
    (tmp_path / "other.db").touch()
    done = run("purge", "--older-than", "1d", "--database", "other.db")
    assert (done.returncode, "stored nothing" in done.stderr, (tmp_path / "other.db").read_bytes()) == (2, True, b"")


def test_a_version_1_database_opens(database):
    fill_as_version_1(database)
    client = TestClient(create_app({"shop": regretopt.load(FIXTURES / "shop.toml")}, database), "http://localhost")
    state = client.get("/api/interviews/fixture").json()
    assert [answer["choice"] for answer in state["answers"]] == [1, "tie", "skip", "none"]
    assert client.post(
        "/api/interviews/fixture/answers", json={"question": state["question"]["id"], "choice": 0}
    ).is_success


def test_a_later_database_is_left_alone(tmp_path):
    Storage(str(tmp_path / "a.db"))
    with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as connection, connection:
        connection.execute("UPDATE regretopt_version SET version_num = '99'")
    for create in (True, False):
        with pytest.raises(regretopt.InputError, match="later release"):
            Storage(str(tmp_path / "a.db"), create)
