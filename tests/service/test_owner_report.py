"""The owner's report says what customers want, and nothing of any one of them."""

import html
import re
from collections import Counter

import pytest
import sqlalchemy as sa
from starlette.testclient import TestClient

import regretopt
from regretopt.interview.statements.requirements import Required
from regretopt.service import storage
from regretopt.service.app import create_app
from regretopt.service.engines import open_engine
from regretopt.service.report import findings
from regretopt.service.report.needs import Need, needs_of
from regretopt.service.report.page import report_html
from regretopt.service.report.tally import Tally, tally_of
from regretopt.service.storefront import Storefront

LAMPS = """model,price,light,colour,height
<b>Glow</b>,100,900,red,30
Spark,20,100,blue,40
Beam,60,450,red,50
Flare,85,700,blue,30
Ember,40,250,blue,50
Dud,100,100,red,40
"""
INSTANCE = """[catalog]
file = "lamps.csv"
id = "model"
show = ["colour", "height"]
[criteria]
price = { prefer = "low", label = "Price", unit = "EUR", money = true, shape = "straight" }
light = { unit = "lm", shape = "straight" }
"""
TASTES = 'colour = { prefer = "any" }\nheight = { prefer = "ideal", unit = "cm" }\n'


def lamps(folder, more=""):
    (folder / "lamps.csv").write_text(LAMPS)
    (folder / "lamps.toml").write_text(INSTANCE + more)
    return regretopt.load(folder / "lamps.toml")


def words(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", page)).split())


def start(client, **body):
    return "/api/interviews/" + client.post("/api/interviews", json={"problem": "lamps", **body}).json()["id"]


def test_weights_worth_and_products_follow_from_what_people_chose(tmp_path, run):
    problem, store = lamps(tmp_path), storage.Storage(str(tmp_path / "regretopt.db"))
    # Each is known to weigh light at 0.55 against 0.45, so 800 lm are worth 0.55 / 0.45 * 80 = 98 EUR.
    known = {"kind": "scenarios", "columns": {"price": [0.45], "light": [0.55]}}

    def strategy(view):
        return ([other, "<b>Glow</b>"] for other in ("Spark", "Beam", "Flare"))

    interview = regretopt.Interview(problem, prior=known, strategy=strategy, stop="max_questions", max_questions=3)
    while question := interview.ask():
        interview.tell(question, [option.id for option in question.options].index("<b>Glow</b>"))
    record = interview.to_dict()
    for number in range(7):
        store.create(f"secret{number}", "lamps", record)
    store.create("damaged", "lamps", record | {"events": [{"event": "answered"}]})
    store.create("elsewhere", "other", record)
    done = run("report", "lamps.toml", "--sample", 6)
    assert done.stdout == "Wrote report.html. Interviews: 7 read, 6 replayed, 1 skipped.\n"
    page = (tmp_path / "report.html").read_text()
    text = words(page)
    assert "light 900 lm instead of 100 lm 55% to 55% 55%" in text
    assert "light 900 lm instead of 100 lm 98 EUR" in text
    assert "a random sample of 6 of the 7 customers" in text
    assert "<b>Glow</b> 6 100%" in text
    assert "Spark Beam Flare Ember Dud" in text
    assert "Reached the end 7 100%" in text
    assert not re.search("<b>|secret|<script|src=|href=", page)


def test_refusals_are_noted_beside_the_log_and_erased_with_it(tmp_path, database):
    problem = lamps(tmp_path, TASTES)
    with TestClient(create_app({"lamps": problem}, database), "http://localhost") as client:
        urls = [start(client, context={"town": "Ambridge"}, require=["price <= 50"]) for _ in range(5)]
        for url, least, height in zip(urls, (611, 622, 633, 644, 655), (31, 33, 35, 37, 39), strict=True):
            client.post(f"{url}/openers", json={"name": "colour", "value": "blue"})
            before = client.post(f"{url}/openers", json={"name": "height", "value": height}).json()
            for _ in range(2):
                assert client.post(f"{url}/requirements", json={"rule": f"LIGHT>={least}"}).status_code == 409
            assert client.get(url).json() == before
        client.post(f"{start(client)}/requirements", json={"rule": "price <= 7.77"})
        store, front = storage.Storage(database), Storefront(problem)
        text = words(report_html("lamps", front, tally_of(store, "lamps", front, 200, 60)))
        assert "Price at most 50 EUR and light at least 630 lm 5 83%" in text
        assert "too involved to list fewer than 5" in text
        assert "blue 5 100%" in text
        assert "The typical ideal is 35 cm; the middle half, 33 cm to 37 cm." in text
        assert "Left before any answer 6 100%" in text
        assert not re.search(r"Ambridge|7\.[78]|633|LIGHT|31 cm", text)
        for url in urls:
            client.delete(url)
    with open_engine(database, create=False).connect() as connection:
        assert connection.scalars(sa.select(sa.func.count()).select_from(storage.UNMET)).one() == 1


@pytest.mark.parametrize(
    ("rule", "needs"),
    [
        ("COLOUR == ' Red'", [Need("colour is red")]),
        ("height > 1 m and price < 9", [Need("Price at most", "EUR", 9), Need("height at least", "cm", 100)]),
        ("colour == 'ann@example.org'", []),
        ("colour contains 'Ann'", []),
        ("price < 9 and ann == 1", []),
        ("price + 5551234 <= 0", []),
    ],
)
def test_only_known_names_and_values_come_through(tmp_path, rule, needs):
    assert needs_of(Storefront(lamps(tmp_path, TASTES)), [Required(rule=rule, units={})]) == needs


def test_small_groups_of_leavers_are_pooled():
    tally = Tally(left_after=Counter({0: 9, 1: 2, 2: 3, 4: 6, 11: 1}))
    pooled = [("Left before any answer", 9), ("Left after 1 to 2 answers", 5), ("Left after 4 to 11 answers", 7)]
    assert findings.leaving(tally) == pooled
    assert findings.leaving(Tally(left_after=Counter({3: 4}))) == []


def test_no_worth_is_given_for_people_who_hardly_weigh_money(tmp_path):
    tally = Tally(swings=[{"price": 0.01, "light": 0.99}] * 5)
    assert [weight.worth for weight in findings.weights(Storefront(lamps(tmp_path)), tally)] == [None, None]


def test_a_model_has_parts_for_products():
    attributes = {"bulb": {"dim": {"light": 1}, "bright": {"light": 5}}, "cord": {"short": {}, "long": {"light": 1}}}
    display = {"hide": ["cord"], "labels": {"bulb": "Bulb"}}
    front = Storefront(regretopt.load({"attributes": attributes, "display": display, "criteria": {"light": {}}}))
    build = front.option(regretopt.Interview(front.problem).recommend().option)
    most, never, _ = findings.recommended(front, Tally(swings=[{}] * 5, recommended=[build] * 5))
    assert (most.rows, never) == ([("Bulb: bright", 5)], ["Bulb: dim"])


def test_an_empty_database_gives_a_page_and_no_other_file_is_replaced(tmp_path, run):
    lamps(tmp_path)
    storage.Storage(str(tmp_path / "regretopt.db"))
    for _ in range(2):
        assert run("report", "lamps.toml").returncode == 0
    assert "holds no interviews for “lamps”" in words((tmp_path / "report.html").read_text())
    assert "already holds something else" in run("report", "lamps.toml", "-o", "lamps.csv").stderr
