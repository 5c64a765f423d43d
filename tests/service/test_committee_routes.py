import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

import regretopt
from regretopt.service import committees
from regretopt.service.app import create_app
from regretopt.service.storage.database import COMMITTEES, INTERVIEWS, Storage

PROBLEM = regretopt.load("example:headphones")


@pytest.fixture
def client(database, monkeypatch):
    monkeypatch.setattr(committees, "PATIENCE_SECONDS", 120)
    return TestClient(create_app({"headphones": PROBLEM}, database), "http://localhost/api")


def convene(client, **arguments):
    return client.post("/committees", json={"problem": "headphones", "title": "For the office"}, **arguments).json()


def join(client, committee, name, **arguments):
    return client.post(f"/invitations/{committee['invitation']}/members", json={"name": name}, **arguments)


def names(client, committee):
    return [member["name"] for member in client.get(f"/committees/{committee['id']}").json()["members"]]


def test_members_answer_alone_and_the_organiser_gets_the_librarys_decision(client, database):
    committee = convene(client)
    path = f"/committees/{committee['id']}"
    assert client.get(f"{path}/decision").json()["code"] == "no_members"
    joined = {name: join(client, committee, name) for name in ("Ann", "Bo")}
    ids = {name: reply.json()["id"] for name, reply in joined.items()}
    before = client.get(f"{path}/decision").json()
    for choice, key in enumerate(ids.values()):
        client.post(f"/interviews/{key}/answers", json={"question": "q1", "choice": choice})
    client.post(f"/interviews/{ids['Ann']}/requirements", json={"rule": "price <= 100"})

    roster, decision = client.get(path), client.get(f"{path}/decision")
    assert [(m["name"], m["answers"], m["statements"]) for m in roster.json()["members"]] == [
        ("Ann", 1, 1),
        ("Bo", 1, 0),
    ]
    storage = Storage(database)
    expected = regretopt.decide(
        {name: regretopt.Interview.from_dict(storage.read(key)[1], PROBLEM) for name, key in ids.items()}
    )
    assert decision.json()["option"]["id"] == expected.option.id
    assert decision.json()["max_regret"] == pytest.approx(expected.max_regret)
    assert decision.json() != before

    client.post(f"/interviews/{ids['Bo']}/requirements", json={"rule": "price >= 200"})
    clash = client.get(f"{path}/decision")
    assert [(each["member"], each["about"]) for each in clash.json()["clash"]] == [
        ("Ann", "price <= 100"),
        ("Bo", "price >= 200"),
    ]

    invitation = client.get(f"/invitations/{committee['invitation']}")
    assert invitation.json() == {"problem": "headphones", "title": "For the office"}
    assert not any(key in reply.text for key in ids.values() for reply in (roster, decision, clash))
    assert not any(secret in joined["Bo"].text for secret in (ids["Ann"], committee["id"]))
    seat = roster.json()["members"][0]["seat"]
    wrong = [
        f"/committees/{committee['invitation']}",
        f"/committees/{ids['Ann']}/decision",
        f"/interviews/{seat}",
        "/invitations/%00",
    ]
    assert {client.get(each).status_code for each in wrong} == {404}

    assert client.delete(f"{path}/members/{seat}").status_code == 204
    assert [member["name"] for member in client.get(f"{path}/decision").json()["members"]] == ["Bo"]
    client.delete(f"/interviews/{ids['Bo']}")
    assert names(client, committee) == []
    assert client.delete(path).status_code == 204
    assert join(client, committee, "Cy").json()["code"] == "unknown_committee"
    assert client.get(f"/interviews/{ids['Ann']}").status_code == 200


def test_a_slow_decision_is_worked_out_once_and_given_to_whoever_asks_again(client, monkeypatch):
    started, may_end = [], threading.Event()

    def slowly(members, **settings):
        started.append(list(members))
        may_end.wait(60)
        return regretopt.decide(members, **settings)

    monkeypatch.setattr(committees, "decide", slowly)
    monkeypatch.setattr(committees, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(committees, "RETURN_SECONDS", 120)
    committee = convene(client)
    path, ann = f"/committees/{committee['id']}/decision", join(client, committee, "Ann").json()["id"]
    waiting = client.get(path).json()
    assert (waiting["code"], waiting["retry"], names(client, committee)) == ("deciding", True, ["Ann"])
    client.post(f"/interviews/{ann}/answers", json={"question": "q1", "choice": 0})
    assert client.get(path).status_code == 503
    may_end.set()
    monkeypatch.setattr(committees, "PATIENCE_SECONDS", 120)
    assert (client.get(path).status_code, started) == (200, [["Ann"]])
    # The answer that came meanwhile counts from the next request on.
    assert client.get(path).json() == client.get(path).json()
    assert len(started) == 2


def test_each_action_happens_once_and_members_are_bounded(client, database, monkeypatch):
    monkeypatch.setattr(committees, "MOST_MEMBERS", 3)
    first, second = ({"headers": {"Idempotency-Key": str(uuid.uuid4())}} for _ in range(2))
    committee = convene(client, **first)
    assert convene(client, **first) == committee
    assert (
        client.post("/committees", json={"problem": "headphones", "title": "Other"}, **first).json()["code"]
        == "key_reused"
    )
    assert (
        join(client, committee, "Ann", **second).json()["id"] == join(client, committee, "Ann", **second).json()["id"]
    )
    assert join(client, committee, "Al", **second).json()["code"] == "key_reused"
    assert join(client, committee, " ANN ").json()["code"] == "name_taken"
    assert {join(client, committee, name).status_code for name in ("", " ", "\u200b", "a\0", "x" * 61)} == {422}

    other = TestClient(create_app({"headphones": PROBLEM}, database), "http://localhost/api")
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(join, [client, other] * 2, [committee] * 4, "BCDE"))
    assert sorted(reply.json().get("code", "") for reply in replies) == ["", "", "committee_full", "committee_full"]
    assert len(names(client, committee)) == len(list(Storage(database).records("headphones"))) == 3
    path = f"/committees/{committee['id']}"
    assert [client.delete(path, **each).status_code for each in (first, first, {})] == [204, 204, 404]


def test_purge_keeps_a_committee_whole_while_anyone_is_active(client, database):
    active, idle = convene(client), convene(client)
    keys = [
        join(client, committee, name).json()["id"]
        for committee, name in ((active, "Ann"), (active, "Bo"), (idle, "Cy"))
    ]
    storage, long_ago = (
        Storage(database),
        sa.literal(datetime.now(UTC) - timedelta(days=100), sa.DateTime(timezone=True)),
    )
    with storage.transaction() as connection:
        connection.execute(COMMITTEES.update().values(changed=long_ago))
        connection.execute(INTERVIEWS.update().where(INTERVIEWS.c.id != keys[1]).values(changed=long_ago))
    empty = convene(client)
    assert storage.purge(timedelta(days=90), dry_run=True) == 1
    assert names(client, idle) == ["Cy"]
    assert storage.purge(timedelta(days=90)) == 1
    assert (names(client, active), names(client, empty)) == (["Ann", "Bo"], [])
    assert client.get(f"/committees/{idle['id']}").status_code == 404


def test_the_organisers_report_has_the_decision_and_keeps_the_promise_to_members(client):
    committee = convene(client)
    path = f"/committees/{committee['id']}"
    assert client.get(f"{path}/report").json()["code"] == "no_members"
    ids = [join(client, committee, name).json()["id"] for name in ("Ann", "Bo")]
    client.post(f"/interviews/{ids[0]}/answers", json={"question": "q1", "choice": 0})
    assert client.post(f"/interviews/{ids[1]}/requirements", json={"rule": "price <= 317.25"}).is_success
    report, decision = client.get(f"{path}/report"), client.get(f"{path}/decision").json()
    assert report.headers["content-disposition"].startswith("attachment")
    assert "Decision report: For the office" in report.text
    assert f"The choice: <bdi>{decision['option']['title']}</bdi>" in report.text
    for secret in (*ids, committee["id"], committee["invitation"], "317.25", 'class="answers"', "<script"):
        assert secret not in report.text


@pytest.mark.slow
def test_members_rank_sets_of_four_that_aim_at_the_compromise(tmp_path, monkeypatch):
    monkeypatch.setattr(committees, "PATIENCE_SECONDS", 120)
    monkeypatch.setattr(committees, "TARGET_PATIENCE_SECONDS", 120)
    app = create_app({"headphones": PROBLEM}, str(tmp_path / "shop.db"), time_budget=None)
    client = TestClient(app, "http://localhost/api")
    committee = convene(client)

    def rank(state, taste):
        question = state["question"]
        order = sorted(range(4), key=lambda at: -taste(question["options"][at]["attributes"]))
        return client.post(f"/interviews/{state['id']}/answers", json={"question": question["id"], "choice": order})

    ann, bo = (join(client, committee, name).json() for name in ("Ann", "Bo"))
    alone = client.post("/interviews", json={"problem": "headphones", "k": 4}).json()
    rank(ann, lambda row: -row["price"])
    aimed, ordinary = (rank(state, lambda row: row["sound"]).json()["question"] for state in (bo, alone))
    assert bo["question"]["options"] == alone["question"]["options"]
    assert len(aimed["options"]) == 4
    assert {each["id"] for each in aimed["options"]} != {each["id"] for each in ordinary["options"]}

    decision = client.get(f"/committees/{committee['id']}/decision").json()
    assert decision["options"] == [decision["option"]]
    changes = [(member, change) for member in decision["members"] for change in member["gives_up"]]
    assert changes
    for member, change in changes:
        pair = [option["attributes"][change["line"]["name"]] for option in (member["favourite"], decision["option"])]
        assert change["line"]["values"] == pair
        assert change["worth"] < 0


def test_a_member_learns_the_joint_choice_and_their_own_clash_but_not_who_the_others_are(client):
    committee = convene(client)
    path = f"/committees/{committee['id']}"
    ids = {name: join(client, committee, name).json()["id"] for name in ("Annika", "Bogdan", "Cyprian")}
    own = {name: f"/interviews/{key}/committee" for name, key in ids.items()}
    replies = {name: [] for name in ids}

    def read(name, end=""):
        replies[name].append((reply := client.get(own[name] + end)).text)
        return reply.json()

    before = read("Annika")["revision"]
    client.post(f"/interviews/{ids['Annika']}/requirements", json={"rule": "price <= 100"})
    whole, seen = client.get(f"{path}/decision").json(), read("Bogdan", "/decision")
    assert (seen["option"], seen["own"]) == (whole["option"], whole["members"][1])
    assert before != seen["revision"] == read("Bogdan")["revision"] == client.get(path).json()["revision"]

    client.post(f"/interviews/{ids['Bogdan']}/requirements", json={"rule": "price >= 200"})
    for end in ("", "/decision"):
        clashes = {name: [(each["member"], each["about"]) for each in read(name, end)["clash"]] for name in ids}
        assert clashes == {
            "Annika": [("Annika", "price <= 100"), (None, "price >= 200")],
            "Bogdan": [(None, "price <= 100"), ("Bogdan", "price >= 200")],
            "Cyprian": [],
        }
    assert read("Cyprian")["has_clash"]
    assert "price" not in "".join(replies["Cyprian"])
    roster = client.get(path).json()
    assert roster["clash"] == client.get(f"{path}/decision").json()["clash"]
    for name, texts in replies.items():
        secrets = [each for other in ids.keys() - {name} for each in (other, ids[other])]
        secrets += [committee["id"], *(member["seat"] for member in roster["members"])]
        assert [secret for secret in secrets if secret in "".join(texts)] == []

    client.delete(f"{path}/members/{roster['members'][0]['seat']}")
    assert {read("Annika", end)["code"] for end in ("", "/decision")} == {"unknown_member"}
    assert (read("Bogdan")["members"], read("Bogdan")["has_clash"]) == (2, False)
    assert client.get("/interviews/%00/committee").status_code == 404


def test_a_failure_is_logged_without_the_secret_of_any_link(client, monkeypatch, caplog):
    committee = convene(client)
    secrets = [join(client, committee, "Ann").json()["id"], committee["id"], committee["invitation"]]

    def fail(self, committee):
        raise RuntimeError(f"lost {committee} and {self._stored.members(committee)}")

    monkeypatch.setattr(committees.Committees, "_overview", fail)
    assert client.get(f"/interviews/{secrets[0]}/committee").status_code == 500
    logged = "".join(each.getMessage() for each in caplog.records if each.name == "regretopt.service")
    assert "lost Committee" in logged
    assert [secret for secret in secrets if secret in logged] == []
