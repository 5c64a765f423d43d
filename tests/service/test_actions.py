"""Every action happens once, and every refusal says what stands and what would help."""

import itertools
import uuid

import numpy as np
import pytest
from samples import catalog
from starlette.testclient import TestClient

import regretopt
from regretopt.deadline import NEVER
from regretopt.interview.log.requirements import Required, superseded
from regretopt.interview.repair import fewest_to_take_back
from regretopt.service.app import create_app
from regretopt.service.storage import database as storage

ROWS = {
    "sku": list("abcdef"),
    "name": ["Ash", "Birch", "Cedar", "Dogwood", "Elm", "Fir"],
    "price": [50, 100, 150, 200, 300, 400],
    "battery": [10, 25, 45, 60, 70, 90],
}
CRITERIA = {"price": {"prefer": "low", "money": True, "unit": "EUR", "label": "Price"}, "battery": {"label": "Battery"}}


def connect(database, rows=ROWS, **settings):
    shop = catalog(rows, CRITERIA, catalog={"title": "name"} | ({"id": "sku"} if "sku" in rows else {}))
    return TestClient(create_app({"shop": shop}, str(database), **settings), "http://localhost")


@pytest.fixture
def client(tmp_path):
    return connect(tmp_path / "a.db", origins=["https://shop.example"])


def start(client, **body):
    state = client.post("/api/interviews", json={"problem": "shop", "tolerance": 0, **body}).json()
    return f"/api/interviews/{state['id']}", state


def keyed():
    return {"Idempotency-Key": str(uuid.uuid4())}


@pytest.mark.slow
def test_a_repeat_on_another_server_changes_nothing(database):
    servers = connect(database), connect(database)

    def twice(method, path, **arguments):
        headers = keyed()
        first, second = (server.request(method, path, headers=headers, **arguments) for server in servers)
        assert first.is_success
        assert first.status_code == second.status_code
        if first.content:
            for key in ("id", "revision", "undone", "statements", "question"):
                assert first.json()[key] == second.json()[key]
        return first

    path = "/api/interviews/" + twice("POST", "/api/interviews", json={"problem": "shop", "tolerance": 0}).json()["id"]
    twice("POST", f"{path}/answers", json={"question": "q1", "choice": 0})
    twice("POST", f"{path}/requirements", json={"rule": "price <= 300"})
    twice("POST", f"{path}/continue", json={})
    twice("DELETE", f"{path}/statements", params={"kind": "requirement", "about": "price <= 300"})
    state = twice("POST", f"{path}/undo").json()
    assert (state["revision"], state["requirements"], len(state["answers"])) == (5, ["price <= 300"], 1)
    twice("DELETE", path)
    assert servers[0].delete(path).status_code == 404


def test_a_late_repeat_does_not_bring_back_what_was_undone(client):
    (path, _), rule, keys = start(client), {"rule": "price <= 300"}, [keyed(), keyed()]
    for headers in keys:
        client.post(f"{path}/requirements", json=rule, headers=headers)
    client.post(f"{path}/undo")
    for headers in keys:
        assert client.post(f"{path}/requirements", json=rule, headers=headers).json()["requirements"] == []
    for route, body in (("requirements", {"rule": "price <= 200"}), ("wishes", rule)):
        assert client.post(f"{path}/{route}", json=body, headers=keys[0]).json()["code"] == "key_reused"
    other, _ = start(client)
    assert client.post(f"{other}/requirements", json=rule, headers=keys[0]).json()["requirements"] == [rule["rule"]]


def test_a_step_and_its_receipt_are_committed_together(database, monkeypatch):
    monkeypatch.setattr(storage, "MOST_RECEIPTS", 2)
    store, receipts = storage.Storage(database), [storage.Receipt(key, "f") for key in "abcd"]
    store.create("one", "p", {"events": []}, receipts[0])
    with pytest.raises(storage.WriteConflict):
        store.create("two", "p", {"events": []}, receipts[0])
    with pytest.raises(storage.WriteConflict):
        store.append("one", 0, [{"n": 1}], receipts[0])
    assert (store.read("one")[1]["events"], store.read("two")) == ([], None)
    for receipt, events in zip(receipts[1:], ([], [], [{"n": 2}]), strict=True):
        store.append("one", 0, events, receipt)
    assert list(map(store.outcome, receipts[1:])) == [("f", "one", None), None, ("f", "one", 0)]
    store.delete("one")
    assert not any(map(store.outcome, receipts))


def test_another_site_may_send_a_key(client):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "content-type,idempotency-key"}
    assert client.options("/api/interviews", headers={"Origin": "https://shop.example", **asking}).status_code == 200


def test_a_second_tab_is_told_what_stands_and_undoes_nothing_unseen(client):
    path, seen = start(client, require="price <= 300")
    state = client.post(f"{path}/answers", json={"question": "q1", "choice": 1}).json()
    clash = client.post(f"{path}/answers", json={"question": "q1", "choice": 0}).json()
    assert (clash["status"], clash["code"], clash["standing"], clash["state"]) == (409, "already_answered", 1, state)
    stale = client.post(f"{path}/undo", json={"revision": seen["revision"]}).json()
    assert (stale["status"], stale["code"], stale["state"]) == (409, "stale_revision", state)
    undone = client.post(f"{path}/undo", json={"revision": state["revision"]}).json()["undone"]
    chosen = seen["question"]["options"][1]["title"]
    assert undone == {"kind": "answer", "about": "q1", "value": 1, "label": chosen} | dict.fromkeys(
        ["unit", "ranking", "worst"]
    )
    assert client.get(path).json()["undone"] is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("route", "body", "undone"),
    [
        ("openers", {"name": "price", "value": 200}, ["requirement", "price <= 200", None, "Price"]),
        ("openers", {"name": "price", "value": None}, ["no budget", "price", None, "Price"]),
        ("enough", {"name": "battery", "value": 45}, ["enough", "battery", 45, "Battery"]),
        ("considered", {"option": "c"}, ["option to consider", "c", None, "Cedar"]),
        ("critiques", {"option": "b", "name": "price", "direction": "more"}, ["critique", "price", "more", "Price"]),
        ("continue", {}, ["continuation", "", 0, None]),
    ],
)
def test_undo_says_what_it_undid(client, route, body, undone):
    path, _ = start(client, require="price <= 150")
    assert client.post(f"{path}/{route}", json=body).is_success
    state = client.post(f"{path}/undo").json()
    assert [state["undone"][key] for key in ("kind", "about", "value", "label")] == undone
    assert state["requirements"] == ["price <= 150"]


def test_the_terminal_says_what_it_undid(run):
    done = run("ask", "example:headphones", typed="\nrequire price <= 200\nu\nq\n")
    assert "Undone: Must have: Price at most 200 EUR" in done.stdout


def test_a_bound_replaces_another_only_where_asked(client, tmp_path):
    path, _ = start(client, require=["price <= 100", "price >= 60"])
    bound = {"name": "price", "operator": "<=", "value": 300}
    assert len(client.post(f"{path}/requirements", json=bound).json()["requirements"]) == 3
    client.post(f"{path}/requirements", json=bound | {"value": 200, "replace": True})
    restarted = connect(tmp_path / "a.db")
    assert restarted.get(path).json()["requirements"] == ["price >= 60", "price <= 200"]
    assert len(restarted.post(f"{path}/undo").json()["requirements"]) == 3


def test_what_a_rule_supersedes():
    rules = ["price < 5", "9 >= `Price`", "price >= 1", "price <= ram", "1 <= price <= 3", "cpu == 'a'", "cpu != 'b'"]
    assert superseded("price <= 300 EUR", rules) == ("price < 5", "9 >= `Price`")
    assert superseded("cpu == 'c'", rules) == ("cpu == 'a'",)
    assert superseded("cpu != 'c'", rules) == superseded("price <= 2 or cpu == 'a'", rules) == ()


def test_a_none_is_blamed_and_not_the_budget(client):
    path, _ = start(client, require="price <= 200")
    question = client.post(f"{path}/considered", json={"option": "d"}).json()["question"]["id"]
    client.post(f"{path}/answers", json={"question": question, "choice": "none"})

    def in_the_way(rule):
        refusal = client.post(f"{path}/requirements", json={"rule": rule}).json()
        assert (refusal["status"], refusal["code"]) == (409, "no_option")
        return [(each["kind"], each["about"], each["label"]) for each in refusal["obstacles"]]

    assert in_the_way("battery >= 60") == [("answer", question, "Dogwood")]
    assert in_the_way("battery >= 70") == [("requirement", "price <= 200", "Price")]
    assert in_the_way("battery >= 100") == []
    client.delete(f"{path}/statements", params={"kind": "answer", "about": question})
    assert client.post(f"{path}/requirements", json={"rule": "battery >= 60"}).is_success


def test_obstacles_are_as_few_as_brute_force_finds():
    table = np.random.default_rng(0).integers(0, 10, (25, 5))
    problem = catalog({f"x{at}": column.tolist() for at, column in enumerate(table.T)}, {"x0": {}, "x1": {}})
    sizes = set()
    for limits in itertools.islice(itertools.product((3, 9, 7), repeat=5), 0, None, 9):
        wanted, *said = (Required.of(f"x{at} >= {limit}", problem) for at, limit in enumerate(limits))
        broken = (table < limits)[table[:, 0] >= limits[0], 1:]
        dropped = [said.index(each) for each in fewest_to_take_back(problem, wanted, said, NEVER)]
        assert len(dropped) == broken.sum(axis=1).min()
        assert not np.delete(broken, dropped, axis=1).any(axis=1).all()
        sizes.add(len(dropped))
    assert {0, 1, 2} <= sizes


@pytest.mark.slow
@pytest.mark.parametrize("columns", [list(ROWS), list(ROWS)[1:]], ids=["ids", "row numbers"])
@pytest.mark.parametrize("change", ["removed", "dearer"])
def test_an_option_that_changed_is_marked_as_gone(tmp_path, columns, change):
    rows = {name: list(ROWS[name]) for name in columns}
    client = connect(tmp_path / "a.db", rows)
    path, state = start(client)
    client.post(f"{path}/answers", json={"question": "q1", "choice": 0})
    titles = [option["title"] for option in state["question"]["options"]]
    row = min(map(rows["name"].index, titles))
    title = rows["name"][row]
    if change == "removed":
        rows = {name: values[:row] + values[row + 1 :] for name, values in rows.items()}
    else:
        rows["price"][row] += 1
    client = connect(tmp_path / "a.db", rows)
    (answer,) = client.get(f"{path}/statements").json()
    assert [option["gone"] for option in answer["question"]["options"]] == [each == title for each in titles]
    prices = dict(zip(rows["name"], rows["price"], strict=True))
    for state in (client.post(f"{path}/continue", json={}).json(), client.delete(f"{path}/answers/q1").json()):
        for option in [*state["recommendation"]["options"], *(state["question"] or {"options": []})["options"]]:
            assert option["attributes"]["price"] == prices[option["title"]]


def test_errors_name_their_cause_and_whether_to_retry(client, monkeypatch):
    def cause(response):
        return response.json()["code"], response.json()["retry"]

    bad_k = client.post("/api/interviews", json={"problem": "shop", "k": 8})
    assert (cause(bad_k), bad_k.json()["field"]) == (("invalid", False), "k")
    assert cause(client.post("/api/interviews", json={"problem": "shoop"})) == ("unknown_problem", False)
    short = client.post("/api/interviews", json={"problem": "shop"}, headers={"Idempotency-Key": "1"})
    assert cause(short) == ("short_key", False)
    assert cause(client.get("/api/interviews/deleted")) == ("unknown_interview", False)
    assert cause(client.get("/nowhere")) == ("not_found", False)
    path, _ = start(client)
    monkeypatch.setattr(regretopt.Interview, "undo", lambda _: 1 / 0)
    assert cause(client.post(f"{path}/undo")) == ("server_error", True)
