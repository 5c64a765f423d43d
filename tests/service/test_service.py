"""The HTTP API and its guards."""

import csv
import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from samples import catalog
from starlette.testclient import TestClient

import regretopt
from regretopt.service import workers
from regretopt.service.app import create_app
from regretopt.service.storage import interviews


@pytest.fixture(scope="module")
def problems():
    return {name: regretopt.load(f"example:{name}") for name in ("headphones", "lunch")}


@pytest.fixture
def connect(problems, tmp_path):
    def connect(served=problems, **settings):
        return TestClient(create_app(served, str(tmp_path / "a.db"), **settings), "http://localhost")

    return connect


def start(client, **body):
    response = client.post("/api/interviews", json={"problem": "headphones", **body})
    assert response.status_code == 201
    return f"/api/interviews/{response.json()['id']}", response.json()


def answer(client, path, state, choice):
    return client.post(f"{path}/answers", json={"question": state["question"]["id"], "choice": choice})


def assert_problem(response, status, text=""):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    assert text in response.json()["detail"]


def test_the_service_gives_the_librarys_interview(connect, problems):
    client, twin = connect(), regretopt.Interview(problems["headphones"], k=3)
    weights = np.array([0.3, 0.3, 0.1, 0.05, 0.15, 0.1, 0, 0.05, 0.1])
    twin.require("price <= 300")
    path, state = start(client, k=3, require=["price <= 300"])
    while question := twin.ask():
        assert [option["id"] for option in state["question"]["options"]] == [option.id for option in question.options]
        twin.tell(
            question,
            choice := int(np.argmax([problems["headphones"].point(o.id).features @ weights for o in question.options])),
        )
        state = answer(client, path, state, choice).json()
    assert (state["question"], state["stop_reason"]) == (None, twin.stop_reason)
    best = twin.recommend()
    assert (state["recommendation"]["option"]["id"], state["recommendation"]["max_regret"]) == (
        best.option.id,
        best.max_regret,
    )
    assert len(client.get(f"{path}/recommendation?k=3").json()["options"]) == 3


def test_answers_are_idempotent_and_can_be_changed_or_withdrawn(connect):
    client = connect()
    path, first = start(client)
    second = answer(client, path, first, 0).json()
    assert answer(client, path, first, 0).json() == second == client.get(path).json()
    assert_problem(answer(client, path, first, 1), 409)
    assert_problem(answer(client, path, second, 7), 422, "choose 0 to 1")
    assert client.put(f"{path}/answers/q1", json={"choice": "tie"}).json()["answers"][0]["choice"] == "tie"
    assert client.post(f"{path}/undo").json()["answers"][0]["choice"] == 0
    withdrawn = client.delete(f"{path}/answers/q1").json()
    assert (withdrawn["answers"], withdrawn["question"]) == ([], first["question"])
    assert_problem(client.delete(f"{path}/answers/q1"), 404)
    assert client.delete(path).status_code == 204
    assert_problem(client.get(path), 404)


def test_the_configurators_operations(connect):
    client = connect(shape="straight")  # with curves, the assumption alone proves nothing
    assert client.get("/api/problems/lunch").json()["attributes"] == {
        "main": ["soup", "curry", "fish"],
        "side": ["bread", "beans"],
    }
    path, _ = start(client, problem="lunch")
    assert (
        client.post(f"{path}/completion", json={"values": {"side": "beans"}}).json()["option"]["id"]
        == "main=curry,side=beans"
    )
    client.post(f"{path}/requirements", json={"name": "main", "value": "soup"})
    assert client.get(f"{path}/possible").json() == {"main": ["soup"], "side": ["bread"]}
    refused = client.post(f"{path}/requirements", json={"rule": "side == 'beans'"})
    assert_problem(refused, 409)
    assert set(refused.json()["conflict"]) == {"main == 'soup'", "side == 'beans'", "main == 'soup' -> side == 'bread'"}
    assert client.delete(f"{path}/requirements", params={"rule": "main == 'soup'"}).json()["requirements"] == []
    state = client.post(f"{path}/assumptions", json={"relation": "price >= 0.9"}).json()
    assert state["recommendation"]["weight_ranges"]["price"] == pytest.approx([0.9, 1])
    assert client.post(f"{path}/continue", json={}).json()["stop_reason"] == "proven"


def test_a_value_cannot_become_part_of_a_rule(connect):
    client = connect()
    path, _ = start(client)
    assert_problem(
        client.post(f"{path}/requirements", json={"name": "style", "value": "x' or true or style == 'x"}),
        422,
        "unknown value",
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "status"),
    [({"problem": "../etc"}, 404), ({"k": 99}, 422), ({"tolerence": 1}, 422), ({"require": ["price <"]}, 422), ({"require": "price < 0"}, 409),
     ({"context": {"note": "x" * 20_000}}, 413), ({"strategy": "\ud800"}, 422)],
)  # fmt: skip
def test_bad_requests(connect, body, status):
    content = json.dumps({"problem": "lunch"} | body)
    assert_problem(
        connect().post("/api/interviews", content=content, headers={"Content-Type": "application/json"}), status
    )


def test_safe_defaults(connect, tmp_path):
    client = connect()
    assert_problem(client.get("/api/interviews"), 405)
    assert_problem(client.get("/api/interviews/a%00b"), 404)
    assert_problem(client.get("/static/%2e%2e/app.py"), 404)
    assert_problem(client.get("/health", headers={"Host": "other.example"}), 421)
    assert_problem(
        client.post("/api/interviews", json={"problem": "lunch"}, headers={"Origin": "https://other.example"}), 403
    )
    assert len(start(client)[1]["id"]) >= 32
    assert (tmp_path / "a.db").stat().st_mode & 0o077 == 0
    named = connect(origins=["https://shop.example/"]).get("/api/problems", headers={"Origin": "https://shop.example"})
    assert named.headers["access-control-allow-origin"] == "https://shop.example"
    assert "/api/interviews/{id}/answers" in client.get("/openapi.json").json()["paths"]
    assert 'regretopt_step_seconds_count{outcome="done",step="start"} 1.0' in client.get("/metrics").text


def test_an_interview_has_a_limit_on_steps(connect, monkeypatch):
    monkeypatch.setattr(interviews, "MOST_EVENTS", 2)
    client = connect()
    path, state = start(client)
    refused = answer(client, path, answer(client, path, state, 0).json(), 0)
    assert_problem(refused, 429)
    assert refused.headers["Retry-After"]
    assert len(client.get(path).json()["answers"]) == 1


def test_stuck_solves_block_nothing_else_and_a_full_queue_is_refused(connect, monkeypatch):
    entered, release, ask = threading.Semaphore(0), threading.Event(), regretopt.Interview.ask
    with connect(queue=0) as client, ThreadPoolExecutor(workers.THREADS) as callers:
        monkeypatch.setattr(
            regretopt.Interview, "ask", lambda self: (entered.release(), release.wait(60)) and ask(self)
        )
        stuck = [callers.submit(start, client) for _ in range(workers.THREADS)]
        assert all(entered.acquire(timeout=60) for _ in stuck)
        statuses = [client.get(path).status_code for path in ("/health", "/", "/api/problems/lunch")]
        refused = client.post("/api/interviews", json={"problem": "lunch"})
        release.set()
    assert statuses == [200] * 3
    assert_problem(refused, 503)
    assert refused.headers["Retry-After"] == "1"


def test_an_interview_survives_a_changed_catalog_and_exports_on_the_new_scale(connect, run, tmp_path):
    criteria = {"a": {"prefer": "low"}, "b": {"breaks": [5]}}
    before = catalog({"id": ["=p", "q", "r"], "a": [0, 10, 6], "b": [0, 10, 7]}, criteria, catalog={"id": "id"})
    client = connect({"shop": before})
    path, first = start(client, problem="shop", context={"age": 30})
    answer(client, path, first, 0)
    (tmp_path / "shop.csv").write_text("id,a,b\nq,10,10\ns,-10,-10\nt,1,4\n")
    (tmp_path / "shop.json").write_text(json.dumps({"catalog": {"file": "shop.csv", "id": "id"}, "criteria": criteria}))
    state = connect({"shop": regretopt.load(tmp_path / "shop.json")}).get(path).json()
    assert len(state["answers"]) == 1
    assert {option["id"] for option in state["question"]["options"]} <= {"q", "s", "t"}
    exported = run("answers", "shop.json", "--database", "a.db").stdout
    assert state["id"] not in exported
    features = {"'=p": (0.5, 2 / 3, 0), "q": (0, 1, 1), "r": (0.2, 1, 0.4)}
    rows = list(csv.DictReader(io.StringIO(exported)))
    assert [(row["choice"], row["context.age"]) for row in rows] == [("1", "30.0"), ("0", "30.0")]
    for row in rows:
        assert [float(row[name]) for name in ("a", "b[-10..5]", "b[5..10]")] == pytest.approx(features[row["option"]])
    assert client.get(f"{path}/choices.csv").text.startswith("person,question,option,choice,a,")


def test_a_number_is_in_the_unit_that_the_api_displays(connect):
    rows = {"disk": ["128GB", "256GB", "512GB", "1TB"], "price": [1, 2, 3, 4]}
    client = connect({"shop": catalog(rows, {"disk": {}, "price": {"prefer": "low"}})})
    assert client.get("/api/problems/shop").json()["criteria"][0]["unit"] == "GB"
    path, _ = start(client, problem="shop", require=[{"name": "disk", "operator": ">=", "value": 256}])
    state = client.post(f"{path}/requirements", json={"name": "disk", "operator": "<=", "value": 512}).json()
    assert state["requirements"] == ["disk >= 256 GB", "disk <= 512 GB"]
    assert client.get(f"{path}/possible").json()["price"] == [2, 3]
    assert client.post(f"{path}/completion", json={"values": {"disk": 256}}).json()["option"]["id"] == "2"
    assert_problem(client.post(f"{path}/requirements", json={"rule": "disk >= 1"}), 422, "unit")


def test_a_step_that_runs_out_of_time_is_refused(connect, monkeypatch):
    def undecided(*_, **__):
        raise regretopt.errors.OutOfTimeError("there was not enough time")

    client = connect()
    path, before = start(client)
    monkeypatch.setattr(regretopt.Interview, "require", undecided)
    refused = client.post(f"{path}/requirements", json={"rule": "price <= 100"})
    assert_problem(refused, 422, "not enough time")
    assert (refused.json()["out_of_time"], client.get(path).json()) == (True, before)
