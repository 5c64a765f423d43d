"""The decision report: what it says is checked by changing the problem as it says, and by reading its certificate."""

import re
from types import SimpleNamespace

import lxml.html
import numpy as np
import pytest
from samples import catalog

import regretopt
from regretopt import InputError, Interview
from regretopt.interview.report.rivals import _verdict

MARKUP = "</script><!--<img src=x onerror=alert(1)>{{ 7 * 7 }}&amp;"
TABLE = {"price": [100, 300, 520, 900], "range": [10, 60, 80, 100]}
CRITERIA = {"price": {"prefer": "low", "unit": "EUR", "money": True}, "range": {"unit": "km"}}
FIXED = {name: CRITERIA[name] | {"range": [min(values), max(values)]} for name, values in TABLE.items()}


def page_of(source, tmp_path):
    source.report(path := tmp_path / "decision.html")
    return lxml.html.fromstring(path.read_text("utf-8"))


def words(element):
    return " ".join(" ".join(element.xpath(".//text()[not(parent::script or parent::style)]")).split())


def answered(problem, utility, answers=2, **settings):
    interview = Interview(problem, k=4, tolerance=0, time_budget=None, **settings)
    while len(interview.answers) < answers and (question := interview.ask()):
        interview.tell(question, np.argsort([-utility(option.attributes) for option in question.options]).tolist())
    return interview


def test_each_change_that_would_let_a_rival_win_does_so_and_little_less_would(tmp_path):
    def lead(rival, weight=0.5, **changed):
        row = {name: values[rival] for name, values in TABLE.items()} | changed
        return weight * (300 - row["price"]) / 800 + (1 - weight) * (row["range"] - 60) / 90

    interview = Interview(catalog(TABLE, FIXED, weights={"known": ["price == 0.5"]}), shape="straight")
    assert interview.recommend().option.id == "2"
    checked = 0
    for section in page_of(interview, tmp_path).find_class("rival"):
        rival = int(section.find("h3/bdi").text) - 1
        assert "proven to be no better" in words(section)
        for change in map(words, section.iter("li")):
            checked += 1
            if found := re.fullmatch(r"its (\w+) \w+ from ([\d.]+) \w+ to ([\d.]+) \w+", change):
                name, old, new = found[1], float(found[2]), float(found[3])
                assert old == TABLE[name][rival]
                assert lead(rival, **{name: new}) >= -1e-9 > lead(rival, **{name: old + 0.9 * (new - old)})
            else:
                name, share = re.match(r"(\w+) had a weight of ([\d.]+)% instead of 50%", change).groups()
                weight = float(share) / 100 if name == "price" else 1 - float(share) / 100
                assert lead(rival, weight) == pytest.approx(0, abs=1e-3)
    assert checked >= 7


def test_the_headline_and_the_limits_on_weights_claim_no_more_than_is_proven(tmp_path):
    problem = catalog(TABLE, FIXED, weights={"known": ["price >= 0.3338", "price <= 0.6662"]})
    interview = Interview(problem, shape="straight")
    interview.require("price <= 500")
    text = words(page_of(interview, tmp_path))
    assert re.search(r"33\.3% [\d.]+% 66\.7%", text)
    assert "That leaves aside those that a must-have" in text


@pytest.mark.parametrize("chance", [0.48, 0.62])
def test_a_rival_is_called_probably_worse_only_if_the_chance_agrees(chance):
    verdict = _verdict(None, SimpleNamespace(verdict="likely", chance=chance), lead=0.02)
    assert ("probably worse" in verdict) == (chance > 0.5)


def test_answers_appear_in_the_order_given_with_the_conditions_of_the_bound(tmp_path):
    interview = Interview(regretopt.load("example:headphones"), k=4, mistakes=1, margin=0.01, time_budget=None)
    interview.require("price <= 400")
    interview.enough("battery", 40)
    interview.tell(first := interview.ask(), [2, 0, 3, 1])
    interview.tell(second := interview.ask(), best=1, worst=0)
    interview.tell(interview.ask(), "tie")
    page = page_of(interview, tmp_path)
    tables = [
        [[words(cell) for cell in row[1:3]] for row in body] for body in page.xpath("//*[@class='answers']/tbody")
    ]
    names = [[option.id for option in question.options] for question in (first, second)]
    assert tables[0] == [[place, names[0][at]] for place, at in (("1st", 2), ("2nd", 0), ("3rd", 3), ("4th", 1))]
    assert (tables[1][0], tables[1][-1]) == (["best", names[1][1]], ["worst", names[1][0]])
    assert {place for place, _ in tables[2]} == {"about equal"}
    for said in ("Must have: Price at most 400 EUR", "4 h to 40 h, which is enough", "At most 1 of the answers is"):
        assert said in words(page)
    assert "better by more than 1%. Options called about equal differ by at most 2%." in words(page)
    bound = float(re.search(r"better by more than ([\d.]+)%", words(page.find_class("bound")[0]))[1]) / 100
    assert bound - 1e-3 <= interview.recommend().max_regret <= bound + 1e-7


def test_users_text_stays_text_and_the_certificate_survives_it(tmp_path):
    table = TABLE | {"name": [f"{MARKUP}{at}" for at in range(4)], "maker": [MARKUP, "b", "b", MARKUP]}
    criteria = CRITERIA | {"range": {"label": MARKUP, "unit": "<b>"}, "maker": {"prefer": "any"}}
    problem = catalog(table, criteria, name=MARKUP, catalog={"id": "name"})
    members = {name: answered(problem, lambda row: row["range"] - row["price"] / 8, 1) for name in (MARKUP, "Bo")}
    for source in (members["Bo"], regretopt.decide(members)):
        page = page_of(source, tmp_path)
        assert page.findtext(".//title") == f"Decision report: {MARKUP}"
        assert not page.xpath("//img | //b | //a | //link | //comment() | //*[@src or @href or @onerror]")
        assert [script.get("type") for script in page.iter("script")] == ["application/json"]
        assert regretopt.verify(tmp_path / "decision.html", problem) == source.certificate()["max_regret"]


def test_a_report_whose_certificate_was_altered_fails(tmp_path):
    interview = answered(catalog(TABLE, CRITERIA), lambda row: row["range"] - row["price"] / 8, 0)
    interview.report(path := tmp_path / "decision.html")
    path.write_text(re.sub(r'"max_regret":[\d.]+', '"max_regret":0.001', path.read_text("utf-8")), "utf-8")
    with pytest.raises(InputError, match="proof gives only"):
        regretopt.verify(path)


def test_a_committee_report_shows_each_member_as_they_were_when_it_was_decided(tmp_path):
    problem = catalog(TABLE, CRITERIA)
    members = {name: Interview(problem, shape="straight") for name in ("Ann", "Bo")}
    members["Ann"].assume("price == 0.9")
    members["Bo"].assume("price == 0.1")
    decision = regretopt.decide(members)
    members["Ann"].require("price <= 100")
    page = page_of(decision, tmp_path)
    assert decision.option.id == "2"
    assert "Must have" not in words(page)
    # Bo's best is row 4, worth 0.9. Row 2 is worth 0.575 to Bo, and row 1 is worth 0.1.
    assert "Bo 0 32.5% 32.5% range 60 km instead of 100 km price 300 EUR instead of 900 EUR" in words(page)
    rivals = {section.find("h3/bdi").text: words(section) for section in page.find_class("rival")}
    assert "what Ann would choose alone) It would probably leave Bo 80% short" in rivals["1"]
    assert "its range rose from 10 km to 58 km" in rivals["1"]  # 0.1 + 0.9 * (57.5 - 10) / 90 = 0.575


def test_a_configurator_has_its_parts_and_a_certificate(tmp_path):
    problem = regretopt.load("example:lunch")
    page = page_of(interview := Interview(problem), tmp_path)
    choice = words(page.find_class("choice")[0]).lower()
    parts = [value for value in interview.recommend().option.attributes.values() if isinstance(value, str)]
    assert parts
    assert all(part.lower() in choice for part in parts)
    assert regretopt.verify(tmp_path / "decision.html") == pytest.approx(interview.recommend().max_regret, abs=1e-6)


@pytest.mark.slow
def test_a_continuous_model_says_why_it_has_no_certificate(tmp_path):
    import pyomo.environ as pyo

    model = pyo.ConcreteModel("mix")
    model.make = pyo.Var(["coal", "wind"], bounds=(0, 10))
    model.demand = pyo.Constraint(expr=model.make["coal"] + model.make["wind"] == 10)
    model.cost = pyo.Objective(expr=30 * model.make["coal"] + 70 * model.make["wind"])
    model.co2 = pyo.Objective(expr=model.make["coal"])
    problem = regretopt.load(model, weights={"known": ["co2 >= 1.5 * cost", "co2 <= 3.5 * cost"]})
    page = page_of(Interview(problem, shape="straight"), tmp_path)
    assert re.search(r"co2 1 less \d+ \d+ to \d+ 60 to 140", words(page))
    assert "this model has continuous variables" in words(page)
    with pytest.raises(InputError, match="certificate"):
        regretopt.verify(tmp_path / "decision.html")


def test_a_single_option_has_no_rival_and_only_a_report_is_overwritten(tmp_path):
    interview = Interview(catalog({"price": [5], "range": [7]}, CRITERIA))
    for _ in range(2):
        assert "No other option is left" in words(page_of(interview, tmp_path))
    (other := tmp_path / "index.html").write_text("my own page")
    with pytest.raises(InputError, match="already holds something else"):
        interview.report(other)
    assert other.read_text() == "my own page"


@pytest.mark.slow
def test_ask_and_decide_write_reports_that_verify_accepts(run, tmp_path):
    for name, typed in (("ann", "\n1\nq\n"), ("bo", "\n2\nq\n")):
        asked = run("ask", "example:headphones", "--save", f"{name}.json", "--report", "mine.html", typed=typed)
        assert "Wrote the report to mine.html" in asked.stderr
    assert run("decide", "example:headphones", "ann.json", "bo.json", "--report", "ours.html").returncode == 0
    assert "What matters to <bdi>bo</bdi>" in (tmp_path / "ours.html").read_text("utf-8")
    for report in ("mine.html", "ours.html"):
        assert "The proof holds" in run("verify", report, "--against", "example:headphones").stdout
    for path, cause in (("ann.json", "holds something else"), ("new.json", "named twice"), ("no/r.html", "folder")):
        assert cause in run("ask", "example:headphones", "--save", "new.json", "--report", path).stderr
    assert not (tmp_path / "new.json").exists()
