"""What earlier releases stored opens whole.

The fixtures were written by releases 0.1.0 (version 1) and 0.2.0 (version 2, and revision 6 of the database).
`results_of_0.2.0.json` holds what release 0.2.0 gave when it opened them.
"""

import contextlib
import json
import sqlite3
from dataclasses import astuple

import pytest
from places import FIXTURES
from pytest import approx
from starlette.testclient import TestClient

import regretopt
from regretopt import Interview
from regretopt.service.app import create_app
from regretopt.service.storage.database import Storage, open_engine

RELEASED = json.loads((FIXTURES / "results_of_0.2.0.json").read_text())
INTERVIEWS = [name for name in RELEASED if name.startswith("interview")]
DATABASE = RELEASED["database_v6.sql"]
OLD_TAKE_BACKS = {"withdrawn", "lifted", "retracted", "replaced", "exchanged"}


def stored(name):
    record = json.loads((FIXTURES / name).read_text())
    return record, regretopt.load(FIXTURES / f"{record['problem']}.toml")


def assert_as_released(interview, released):
    best = interview.recommend()
    assert [list(astuple(said)) for said in interview.statements] == [
        [*said, None, None] for said in released["statements"]
    ]
    assert interview.margin == 0
    assert (best.option.id, best.max_regret) == (released["option"], approx(released["max_regret"], abs=1e-6))
    assert interview.set_aside == []


@pytest.mark.parametrize("name", INTERVIEWS)
def test_an_interview_opens_whole_and_every_step_can_be_undone(name):
    record, problem = stored(name)
    interview, released = Interview.from_dict(record, problem), RELEASED[name]
    assert len(interview.events) == len(record["events"])
    assert_as_released(interview, released)
    if released["pending"]:
        assert interview.ask().id == released["pending"]

    saved = interview.to_dict()
    assert saved["version"] == 3
    assert not OLD_TAKE_BACKS & {event["event"] for event in saved["events"]}
    interview = Interview.from_dict(saved, problem)
    for said, left in released["undone"]:
        assert (list(astuple(interview.undo())), len(interview.statements)) == ([*said, None, None], left)
    assert not interview.can_undo


def test_catch_up_takes_events_of_version_2():
    record, problem = stored("interview_v2_catalog.json")
    assert {event["event"] for event in record["events"]} >= OLD_TAKE_BACKS
    interview = Interview.from_dict(record | {"events": []}, problem)
    interview.catch_up(record["events"])
    assert_as_released(interview, RELEASED["interview_v2_catalog.json"])


def test_a_damaged_take_back_is_an_input_error():
    record, problem = stored("interview_v2_catalog.json")
    for damaged in ({"event": "lifted"}, {"event": "exchanged", "retracted": [{}], "required": []}):
        with pytest.raises(regretopt.InputError):
            Interview.from_dict(record | {"events": [damaged]}, problem)


def test_withdrawing_the_latest_answer_reopens_its_question_and_retracting_it_does_not():
    interview = Interview(regretopt.load(FIXTURES / "shop.toml"))
    interview.tell(question := interview.ask(), 0)
    interview.withdraw(question)
    assert interview.ask() == question
    interview.undo()
    interview.retract(interview.statements[-1])
    assert interview.ask().id != question.id


@pytest.mark.parametrize("age", [25, 65])
def test_a_version_2_prior_gives_the_same_weights(age):
    interview = Interview(
        regretopt.load(FIXTURES / "shop.toml"), prior=FIXTURES / "prior_v2.json", context={"age": age}
    )
    assert interview.recommend().expected_weights == approx(RELEASED["prior_v2.json"][str(age)], abs=0.02)


@pytest.fixture
def revision_6(database):
    script = (FIXTURES / "database_v6.sql").read_text()
    if "://" in database:
        with open_engine(database, create=False).begin() as connection:
            connection.connection.execute(script)
    else:
        with contextlib.closing(sqlite3.connect(database)) as connection:
            connection.executescript(script)
    return database


def test_a_revision_6_database_opens_whole(revision_6):
    client = TestClient(
        create_app({"kettles": regretopt.load(FIXTURES / "kettles.toml")}, revision_6), "http://localhost"
    )
    records = list(Storage(revision_6).records("kettles"))
    assert [record["version"] for record in records] == [3, 3, 3]
    assert not OLD_TAKE_BACKS & {event["event"] for record in records for event in record["events"]}

    committee = f"/api/committees/{DATABASE['committee']}"
    assert [member["name"] for member in client.get(committee).json()["members"]] == ["First", "Second"]
    while (response := client.get(f"{committee}/decision")).status_code == 503:
        pass
    decision = response.json()
    assert (decision["option"]["id"], decision["max_regret"]) == (DATABASE["option"], approx(DATABASE["max_regret"]))

    for key, released in DATABASE["interviews"].items():
        state = client.get(f"/api/interviews/{key}").json()
        assert {
            "requirements": state["requirements"],
            "answers": [answer["choice"] for answer in state["answers"]],
            "question": state["question"]["id"],
            "option": state["recommendation"]["option"]["id"],
            "max_regret": approx(state["recommendation"]["max_regret"]),
            "requirements_after_undo": client.post(f"/api/interviews/{key}/undo", json={}).json()["requirements"],
        } == released


def test_a_report_reads_a_revision_6_database_without_migrating_it(revision_6, run):
    assert "3 read" in run("report", FIXTURES / "kettles.toml", "--database", revision_6).stdout
    with open_engine(revision_6, create=False).connect() as connection:
        assert connection.exec_driver_sql("SELECT version_num FROM regretopt_version").scalar() == "6"
