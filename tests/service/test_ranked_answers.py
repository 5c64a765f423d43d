"""Rankings, best and worst, the margin and "Make sure", over HTTP."""

import pytest
from starlette.testclient import TestClient

import regretopt
from regretopt.service.app import create_app

FORMS = [
    ({"choice": 2}, {"choice": 2, "ranking": None, "worst": None}),
    ({"choice": [2, 3, 1, 0]}, {"choice": 2, "ranking": [2, 3, 1, 0], "worst": None}),
    ({"choice": [3, 1]}, {"choice": 3, "ranking": [3, 1], "worst": None}),
    ({"best": 2, "worst": 0}, {"choice": 2, "ranking": None, "worst": 0}),
]


@pytest.fixture(scope="module")
def problem():
    return regretopt.load("example:headphones")


@pytest.fixture
def client(problem, tmp_path):
    return TestClient(create_app({"shop": problem}, str(tmp_path / "a.db")), "http://localhost")


def start(client, **body):
    state = client.post("/api/interviews", json={"problem": "shop", **body}).json()
    return f"/api/interviews/{state['id']}", state


def has(found, fields):
    return found.items() >= fields.items()


@pytest.mark.parametrize(("body", "fields"), FORMS)
def test_an_answer_is_stored_as_the_library_takes_it_and_can_be_revised_and_undone(client, problem, body, fields):
    url, _ = start(client, k=4, margin=0.02)
    state = client.post(f"{url}/answers", json={"question": "q1", **body}).json()
    twin = regretopt.Interview(problem, k=4, margin=0.02)
    twin.tell(twin.ask(), **body)
    assert has(state["answers"][0], fields) and state["margin"] == 0.02
    assert state["recommendation"]["max_regret"] == pytest.approx(twin.recommend().max_regret)

    assert client.post(f"{url}/answers", json={"question": "q1", **body}).json()["revision"] == state["revision"]
    other = {"best": fields["choice"], "worst": 1}
    assert client.post(f"{url}/answers", json={"question": "q1", **other}).json()["code"] == "already_answered"
    assert client.put(f"{url}/answers/q1", json=other).is_success
    assert has(client.get(f"{url}/statements").json()[0], {"value": fields["choice"], "ranking": None, "worst": 1})
    undone = client.post(f"{url}/undo").json()
    assert undone["undone"]["worst"] == 1 and has(undone["answers"][0], fields)


def test_a_malformed_answer_is_refused_and_changes_nothing(client):
    url, before = start(client, k=4)
    bodies = [{"choice": each} for each in ([], [0, 0], [0, 4], [-1, 0], [0, "tie"], [True, 0], [0.5], None)]
    bodies += [{"worst": 1}, {"best": 1, "worst": 1}, {"best": 0, "worst": 4}, {"choice": 0, "worst": 1}]
    bodies += [{"choice": 0, "best": 0}]
    for body in bodies:
        assert client.post(f"{url}/answers", json={"question": "q1", **body}).status_code == 422, body
    assert client.get(url).json() == before
    assert client.post("/api/interviews", json={"problem": "shop", "margin": -0.1}).status_code == 422


def test_making_sure_ends_within_its_limit_with_a_true_bound(client):
    def utility(option):
        own = option["attributes"]
        return 0.5 * (449 - own["price"]) / 424 + 0.2 * (own["battery"] - 4) / 96 + 0.3 * (own["sound"] - 4.2) / 5.4

    url, state = start(client)
    assert state["progress"] is None
    assert state["make_sure"] == {"tolerance": 0.03, "k": 4, "max_questions": 12, "unstated": ["style"]}
    assert client.post(f"{url}/openers", json={"name": "style", "value": None}).json()["make_sure"]["unstated"] == []
    assert len(client.post(f"{url}/make-sure").json()["question"]["options"]) == 4
    assert len(client.post(f"{url}/undo").json()["question"]["options"]) == 2
    state = client.post(f"{url}/make-sure").json()
    while question := state["question"]:
        assert has(state["progress"], {"answers": len(state["answers"]), "most_answers": 12})
        order = sorted(range(len(question["options"])), key=lambda at: -utility(question["options"][at]))
        state = client.post(f"{url}/answers", json={"question": question["id"], "choice": order}).json()
    assert state["stop_reason"] in ("tolerance", "proven")
    assert state["progress"]["share"] == 1 and state["make_sure"] is None
    everything = client.get(f"{url}/options?size=50").json()["matches"]
    loss = max(utility(match["option"]) for match in everything) - utility(state["recommendation"]["option"])
    assert loss <= state["recommendation"]["max_regret"] <= 0.03
