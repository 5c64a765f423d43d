"""The service as a shop runs it: fair under load, truthful about its database, and reached by any spelling."""

import mimetypes
import os
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psycopg
import pytest
import sqlalchemy
from samples import catalog
from starlette.testclient import TestClient

import regretopt
from regretopt.service import processes, workers
from regretopt.service.app import create_app
from regretopt.service.storage.database import Storage, WriteConflict
from regretopt.service.storage.engine import open_engine


@pytest.fixture(scope="module")
def lunch():
    return regretopt.load("example:lunch")


@pytest.fixture
def connect(lunch, tmp_path):
    def connect(database=None, problem=lunch, **settings):
        app = create_app({"shop": problem}, database or str(tmp_path / "a.db"), **settings)
        return TestClient(app, "http://localhost")

    return connect


@pytest.fixture
def stuck_undo(monkeypatch):
    """Every undo waits until it is released."""
    entered, release = threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(regretopt.Interview, "undo", lambda _: (entered.release(), release.wait(60)))
    yield entered, release
    release.set()


def start(client):
    return f"/api/interviews/{client.post('/api/interviews', json={'problem': 'shop'}).json()['id']}"


def test_one_interviews_requests_take_one_place(connect, stuck_undo):
    entered, release = stuck_undo
    with connect(queue=0) as client, ThreadPoolExecutor(8) as callers:
        path = start(client)
        waiting = [callers.submit(client.post, f"{path}/undo") for _ in range(8)]
        assert entered.acquire(timeout=60)
        while "regretopt_steps_in_progress 8.0" not in client.get("/metrics").text and not waiting[0].done():
            time.sleep(0.01)
        other, overlapped = client.get(start(client)), entered.acquire(blocking=False)
        release.set()
    assert (other.status_code, overlapped) == (200, False)
    assert [each.result().status_code for each in waiting] == [200] * 8


def test_slow_customers_make_room_for_others(connect, stuck_undo):
    entered, release = stuck_undo
    with connect() as client, ThreadPoolExecutor(6) as callers:
        slow = [callers.submit(client.post, f"{path}/undo") for path in [start(client) for _ in range(6)]]
        assert all(entered.acquire(timeout=60) for _ in slow)
        other, finished = client.get(start(client)), [each.done() for each in slow]
        release.set()
    assert (other.status_code, any(finished)) == (200, False)


def test_health_fails_while_nobody_can_be_served(connect, stuck_undo, monkeypatch, caplog):
    monkeypatch.setattr(workers, "STALLED_SECONDS", 0)
    entered, release = stuck_undo
    with connect(queue=0) as client:
        with ThreadPoolExecutor(workers.THREADS) as callers:
            stuck = [callers.submit(client.post, f"{p}/undo") for p in [start(client) for _ in range(workers.THREADS)]]
            assert all(entered.acquire(timeout=60) for _ in stuck)
            status = client.get("/health").status_code
            release.set()
        assert (status, client.get("/health").status_code) == (503, 200)
    assert "every worker" in caplog.text


def test_a_full_disk_fails_health_and_is_logged(connect, caplog, tmp_path):
    path = start(connect())

    def leave_no_room(connection, _):
        connection.execute("PRAGMA max_page_count = 1")  # which SQLite raises to the pages that it has

    sqlalchemy.event.listen(sqlalchemy.pool.Pool, "connect", leave_no_room)
    try:
        client = connect()
        assert (client.get(path).status_code, client.get("/health").status_code) == (200, 503)
    finally:
        sqlalchemy.event.remove(sqlalchemy.pool.Pool, "connect", leave_no_room)
    assert "disk is full" in caplog.text
    assert connect().get("/health").status_code == 200
    assert len(list(Storage(str(tmp_path / "a.db")).records(""))) == 0


def test_a_locked_database_fails_health_without_hanging_it(connect, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(processes, "PATIENCE_SECONDS", 0.05)
    with connect() as client:
        other = sqlite3.connect(tmp_path / "a.db")
        other.execute("BEGIN EXCLUSIVE")
        statuses = [client.get("/health").status_code for _ in range(3)]
        other.close()
    assert statuses == [503] * 3
    assert "took no write" in caplog.text


def set_default(address, setting):
    with psycopg.connect(address, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {admin.info.dbname} SET {setting}")
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        admin.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")


def test_a_read_only_server_fails_health_and_is_logged(connect, postgres, caplog):
    client = connect(address := postgres())
    path = start(client)
    assert client.get("/health").status_code == 200
    set_default(address, "default_transaction_read_only = on")
    refused = client.post(f"{path}/answers", json={"question": "q1", "choice": 0})
    assert (client.get("/health").status_code, refused.status_code) == (503, 503)
    assert caplog.text.count("read-only transaction") == 2
    assert client.get(path).json()["answers"] == []


def test_a_failure_is_logged_without_the_id_and_reaches_the_shops_page(connect, monkeypatch, caplog):
    client = connect(origins=["https://shop.example"])
    path = start(client)
    monkeypatch.setattr(regretopt.Interview, "undo", lambda _: {}[path])
    response = client.post(f"{path}/undo", headers={"Origin": "https://shop.example"})
    assert (response.status_code, response.headers["access-control-allow-origin"]) == (500, "https://shop.example")
    assert "KeyError" in caplog.text
    assert path not in caplog.text + response.text


def test_commits_are_synced(postgres, tmp_path):
    with open_engine(str(tmp_path / "a.db"), create=True).connect() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 3  # EXTRA
    set_default(address := postgres(), "synchronous_commit = off")
    with open_engine(address, create=True).connect() as connection:
        assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_services_start_together_and_race_under_any_isolation(postgres, level):
    set_default(address := postgres(), f"default_transaction_isolation = '{level}'")

    def append(storage, position):
        try:
            return storage.append("a", position, [{}]) is None
        except WriteConflict:
            return False

    with ThreadPoolExecutor(3) as everyone:
        storages = list(everyone.map(Storage, [address] * 3))
        storages[0].create("a", "p", {"events": []})
        for position in range(10):
            assert sum(everyone.map(append, storages, [position] * 3)) == 1


def test_keywords_and_several_hosts_are_postgresql(postgres, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Storage(address := postgres()).create("a", "p", {"events": []})
    settings = psycopg.conninfo.conninfo_to_dict(address)
    host = f"{settings['host'].replace('/', '%2F')}:{settings.get('port', 5432)}"
    user = ":".join(settings[key] for key in ("user", "password") if key in settings)
    for spelling in (
        psycopg.conninfo.make_conninfo(address),
        f"postgresql://{user}@{host},{host}/{settings['dbname']}",
    ):
        assert Storage(spelling).read("a") == ("p", {"events": []})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "address",
    ["Server=db;Password=hunter2", "password=hunter2 x", "postgresql:/me:hunter2@db", "me:hunter2@db", "mysql://me:hunter2@db/a",
     "postgresql://me:hunter2@db:port/a", "postgresql://me:a@hunter2@db/a"],
)  # fmt: skip
def test_another_address_is_refused_without_its_password(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(regretopt.InputError) as refusal:
        open_engine(address, create=True)
    assert "hunter2" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("given", "sent", "other"),
    [("https://shop.example:443", "https://shop.example", "http://shop.example"),
     ("HTTP://Shop.Example:80/", "http://shop.example", "https://shop.example"),
     ("https://shop.example:80", "https://shop.example:80", "https://shop.example"),
     ("https://straße.example", "https://xn--strae-oqa.example", "https://strasse.example"),
     ("http://[0:0:0:0:0:0:0:1]:81", "http://[::1]:81", "null")],
)  # fmt: skip
def test_an_origin_matches_as_a_browser_spells_it(connect, given, sent, other):
    client = connect(origins=[given])
    assert client.get("/api/problems", headers={"Origin": sent}).headers["access-control-allow-origin"] == sent
    assert client.get("/api/problems", headers={"Origin": other}).status_code == 403


def test_a_host_matches_on_any_port_and_a_path_is_refused(connect):
    client = connect(hosts=["Advice.Example:8443", "bücher.example", "::1"])
    hosts = ["advice.example:8443", "advice.example", "xn--bcher-kva.example", "[::1]:80", "other.example", "a b"]
    assert [client.get("/", headers={"Host": host}).status_code for host in hosts] == [200] * 4 + [421] * 2
    for settings in ({"origins": ["https://shop.example/cart"]}, {"origins": ["*"]}, {"hosts": ["https://a.example"]}):
        with pytest.raises(regretopt.InputError, match="such as"):
            connect(**settings)


def test_the_page_ignores_the_systems_media_types(connect, monkeypatch):
    mimetypes.guess_type("a.js")  # reads the system's table
    for suffix in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("a.js")[0] == "text/plain"
    client = connect()
    types = [client.get(path).headers["content-type"] for path in ("/static/shared/dom.js", "/static/page.css", "/")]
    assert types == [f"text/{kind}; charset=utf-8" for kind in ("javascript", "css", "html")]


def test_others_are_served_while_four_customers_compare_two_long_columns(connect):
    numbers = np.random.default_rng(0).random((2, 20_000))
    rows = {"name": [f"n{at}" for at in range(20_000)], "a": numbers[0], "b": numbers[1]}
    rows["brand"] = [name if name == "n7" else f"b{name}" for name in rows["name"]]
    problem = catalog(rows, {"a": {}, "b": {}}, catalog={"id": "name", "show": ["brand"]})
    with connect(problem=problem) as client, ThreadPoolExecutor(4) as callers:
        paths = [start(client) for _ in range(4)]
        replies = callers.map(lambda path: client.post(f"{path}/requirements", json={"rule": "name != brand"}), paths)
        assert client.get(start(client)).status_code == 200
        assert [reply.json()["requirements"] for reply in replies] == [["name != brand"]] * 4
        statuses = [
            client.post(f"{paths[0]}/completion", json={"values": {"name": n}}).status_code for n in ("n7", "n8")
        ]
    assert statuses == [409, 200]


def test_a_url_may_name_a_sockets_folder(postgres):
    Storage(address := postgres()).create("a", "p", {"events": []})
    settings = psycopg.conninfo.conninfo_to_dict(address)
    user = ":".join(settings[key] for key in ("user", "password") if key in settings)
    host = f"{settings['host'].replace('/', '%2F')}:{settings.get('port', 5432)}"
    assert Storage(f"postgresql://{user}@{host}/{settings['dbname']}").read("a") == ("p", {"events": []})


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_in_another_encoding_keeps_any_text(postgres, lunch, encoding):
    address = postgres()
    with psycopg.connect(os.environ["REGRETOPT_TEST_POSTGRES"], autocommit=True) as admin:
        name = psycopg.conninfo.conninfo_to_dict(address)["dbname"]
        admin.execute(f"DROP DATABASE {name}")
        admin.execute(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
    client = TestClient(create_app({"昼食": lunch}, address), "http://localhost")
    committee = client.post("/api/committees", json={"problem": "昼食", "title": "Café"}).json()
    joining = f"/api/invitations/{committee['invitation']}/members"
    assert [client.post(joining, json={"name": n}).status_code for n in ("Ζωή", "Zoë", "ζωή")] == [201, 201, 409]
    found = client.get(f"/api/committees/{committee['id']}").json()
    assert (found["title"], [member["name"] for member in found["members"]]) == ("Café", ["Ζωή", "Zoë"])
    assert len(Storage(address, create=False).interviews("昼食")) == 2
    with psycopg.connect(address, client_encoding="UTF8") as plain:
        assert plain.execute("SELECT title FROM regretopt_committees").fetchone() == ("Café",)


def test_a_read_only_server_is_read_but_not_served_from(postgres):
    Storage(address := postgres()).create("a", "p", {"events": []})
    set_default(address, "default_transaction_read_only = on")
    assert Storage(address, create=False).interviews("p") == ["a"]
    host = psycopg.conninfo.conninfo_to_dict(address)["host"]
    for settings in ({}, {"target_session_attrs": "read-only"}, {"host": f"{host},{host}"}):
        with pytest.raises(regretopt.InputError, match="read-only"):
            Storage(psycopg.conninfo.make_conninfo(address, **settings))
