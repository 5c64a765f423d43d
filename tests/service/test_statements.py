"""Saying what one means, and asking why, over HTTP."""

import httpx
import pytest
from samples import catalog
from starlette.testclient import TestClient

import regretopt
from regretopt.service.app import create_app
from regretopt.service.commands import changes

pytestmark = pytest.mark.filterwarnings("error:Pydantic serializer")

ROWS = {
    "sku": list("abcdef"),
    "name": ["Acme Air", "Acme Pro 16", "Bolt AIR 14", "Bolt Max", "Core Mini", "Core Pro"],
    "brand": ["Acme", "Acme", "Bolt", "Bolt", "Core", "Core"],
    "price": [900, 1800, 1100, 2200, 500, 1400],
    "ram": ["8GB", "32GB", "16GB", "64GB", "4GB", "16GB"],
    "screen": [13, 16, 14, 17, 11, 15],
    "mass": [1.1, 2.0, 1.3, 3.0, 0.9, 1.8],
}
CRITERIA = {
    "price": {"prefer": "low", "money": True, "unit": "EUR"},
    "ram": {"label": "Memory"},
    "screen": {"prefer": "ideal", "unit": "in"},
    "brand": {"prefer": "any"},
}


@pytest.fixture(scope="module")
def shop():
    return catalog(ROWS, CRITERIA, catalog={"id": "sku", "title": "name", "show": ["mass"]})


@pytest.fixture
def connect(shop, tmp_path):
    return lambda **settings: TestClient(
        create_app({"shop": shop}, str(tmp_path / "a.db"), **settings), "http://localhost"
    )


def start(client, **body):
    state = client.post("/api/interviews", json={"problem": "shop", "tolerance": 0, **body}).json()
    return f"/api/interviews/{state['id']}", state


def ids(options):
    return [option["id"] for option in options]


def test_each_statement_is_the_librarys_is_stored_and_can_be_undone(connect, shop):
    client, twin = connect(), regretopt.Interview(shop, tolerance=0)
    path, first = start(client)
    twin.ask()
    budget, screen, _ = twin.openers
    steps = [
        ("openers", {"name": "price", "value": 2000}, lambda: twin.settle(budget, 2000)),
        ("openers", {"name": "screen", "value": 14}, lambda: twin.settle(screen, 14)),
        ("wishes", {"name": "mass", "operator": "<=", "value": 1.5}, lambda: twin.wish("mass <= 1.5")),
        ("enough", {"name": "ram", "value": 16}, lambda: twin.enough("ram", 16)),
        ("ignored", {"name": "brand"}, lambda: twin.ignore("brand")),
        ("critiques", {"option": "b", "name": "mass", "direction": "less"}, lambda: twin.critique("b", "mass", "less")),
        ("considered", {"option": "e"}, lambda: twin.consider("e")),
    ]
    states = [first]
    for route, body, say in steps:
        states.append(state := client.post(f"{path}/{route}", json=body).json())
        say()
        question, best = twin.ask(), twin.recommend()
        assert ids(state["question"]["options"]) == [option.id for option in question.options]
        assert state["question"]["purpose"] == ("requested" if "option" in body else None)
        assert state["recommendation"]["probable_loss"] == pytest.approx(best.probable_loss)
        assert state["recommendation"]["probable_loss_money"] == pytest.approx(best.probable_loss_money)
    assert [len(state["openers"]) for state in states] == [3, 2, 1, 1, 1, 0, 0, 0]
    assert client.get("/api/problems/shop").json()["openers"] == first["openers"]
    restarted = connect()
    assert [tuple(said.values())[:5] for said in restarted.get(f"{path}/statements").json()] == [
        ("requirement", "price <= 2000", None, None, "price"),
        ("favourite", "screen", 14, "in", "screen"),
        ("wish", "mass <= 1.5", None, None, "mass"),
        ("enough", "ram", 16, "GB", "Memory"),
        ("favourite", "brand", None, None, "brand"),
    ]
    for earlier in reversed(states[:-1]):
        state = restarted.post(f"{path}/undo").json()
        assert (state["statements"], state["question"]) == (earlier["statements"], earlier["question"])


def test_anything_said_can_be_retracted(connect):
    client = connect()
    path, first = start(client, require="price <= 2000")
    client.post(f"{path}/answers", json={"question": "q1", "choice": 1})
    client.post(f"{path}/wishes", json={"rule": "brand == 'Bolt'"})
    client.post(f"{path}/wishes", json={"rule": "name contains 'Air'"})
    listed = client.get(f"{path}/statements").json()
    assert [said["kind"] for said in listed] == ["requirement", "answer", "favourite", "wish"]
    assert (listed[1]["question"], repr(listed[1]["value"])) == (first["question"], "1")
    for left, said in zip((3, 2, 1, 0), listed, strict=True):
        named = {"kind": said["kind"], "about": said["about"]}
        assert len(client.delete(f"{path}/statements", params=named).json()["statements"]) == left
        assert client.delete(f"{path}/statements", params=named).status_code == 404


def test_an_opener_can_be_settled_twice(connect):
    client = connect()
    path, _ = start(client)

    def settle(name, value):
        return client.post(f"{path}/openers", json={"name": name, "value": value})

    assert settle("price", 1500).json() == settle("price", 1500).json()
    assert settle("price", 2000).json()["requirements"] == ["price <= 2000"]
    assert client.post(f"{path}/undo").json()["requirements"] == ["price <= 1500"]
    refused = [settle("price", 5), settle("ram", 8), settle("brand", "Nobody"), settle("screen", "wide")]
    assert [reply.status_code for reply in refused] == [409, 422, 422, 422]
    settle("brand", "Acme")
    assert [said["value"] for said in settle("brand", "Bolt").json()["statements"]] == [None, "Bolt"]


def test_wishes_and_lists_are_bounded(connect, monkeypatch):
    monkeypatch.setattr(changes, "MOST_WISHES", 1)
    client = connect()
    path, _ = start(client)
    rules = ["mass < 2", "mass < 2", "mass < 1", "brand == 'Bolt'", "mass < 2" + " " * 500, "mass < 0"]
    statuses = [client.post(f"{path}/wishes", json={"rule": rule}).status_code for rule in rules]
    assert statuses == [200, 200, 422, 200, 422, 409]
    assert [said["about"] for said in client.get(path).json()["statements"]] == ["mass < 2", "brand"]
    for query in ("ranking?size=51", "options?size=51", f"options?q={'a' * 101}", f"explanation?rival={'a' * 10_001}"):
        assert client.get(f"{path}/{query}").status_code == 422


def test_the_search_finds_titles_on_offer(connect):
    client = connect()
    path, _ = start(client, require="price <= 1500")

    def search(**query):
        found = client.get(f"{path}/options", params=query).json()
        return found["total"], [(match["option"]["id"], match["on_offer"]) for match in found["matches"]]

    assert search(q=" air  BOL") == (1, [("c", True)])
    assert search(q="pro") == (1, [("f", True)])
    assert search(q="pro", excluded=True) == (2, [("f", True), ("b", False)])  # what is on offer comes first
    assert search(size=2, offset=1) == (4, [("c", True), ("e", True)])
    assert search(q=".*") == (0, [])
    rejected = ids(client.get(path).json()["question"]["options"])
    client.post(f"{path}/answers", json={"question": "q1", "choice": "none"})
    assert search() == (2, [(sku, True) for sku in "acef" if sku not in rejected])
    why = client.get(f"{path}/explanation", params={"rival": rejected[0]}).json()
    assert (why["verdict"], why["excluded_by"]) == ("excluded", [])


def test_reasons_and_ranking(connect):
    client = connect()
    path, state = start(client)
    while question := state["question"]:
        prices = [option["attributes"]["price"] for option in question["options"]]
        answer = {"question": question["id"], "choice": prices.index(min(prices))}
        state = client.post(f"{path}/answers", json=answer).json()
    why = client.get(f"{path}/explanation?rival=d").json()
    assert (why["option"]["id"], why["rival"]["title"], why["verdict"]) == ("e", "Bolt Max", "proven")
    assert {each["label"]: each["values"] for each in why["gains"]}["price"] == [500, 2200]
    assert {each["label"]: each["values"] for each in why["losses"]}["Memory"] == [4, 64]
    assert why["answers"]
    assert all(said in client.get(f"{path}/statements").json() for said in why["answers"])
    places = client.get(f"{path}/ranking").json()["places"]
    assert (len(places), places[0]["option"]["id"]) == (6, "e")
    assert sum(place["chance"] for place in places) == pytest.approx(1)


@pytest.mark.slow
def test_serve_takes_a_shape(serve):
    problem = regretopt.load("example:headphones")
    with httpx.Client(base_url=serve("example:headphones", "--shape", "straight").url, trust_env=False) as client:
        served = start(client, problem="headphones")[1]["recommendation"]["expected_loss"]
    losses = {s: regretopt.Interview(problem, shape=s).recommend().expected_loss for s in ("curved", "straight")}
    assert [each for each, loss in losses.items() if loss == pytest.approx(served)] == ["straight"]


def test_the_limit_from_a_critique_survives_a_restart_and_can_be_taken_back(connect):
    path, _ = start(client := connect())
    question = client.post(f"{path}/critiques", json={"option": "b", "name": "price", "direction": "less"}).json()[
        "question"
    ]
    at = ids(question["options"]).index("b")
    client.post(f"{path}/answers", json={"question": question["id"], "choice": 1 - at})
    price, state = question["options"][1 - at]["attributes"]["price"], connect().get(path).json()
    assert state["requirements"] == [rule := f"price <= {price}"]
    assert state["recommendation"]["option"]["attributes"]["price"] <= price
    assert (
        client.delete(f"{path}/statements", params={"kind": "requirement", "about": rule}).json()["requirements"] == []
    )
