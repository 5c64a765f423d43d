"""The owner's report says what customers want, and nothing of any one of them."""

import html
import json
import re
from collections import Counter
from datetime import timedelta
from itertools import islice

import numpy as np
import pytest
import sqlalchemy as sa
from places import FIXTURES
from samples import catalog
from scipy.optimize import approx_fprime
from starlette.testclient import TestClient

import regretopt
from regretopt.interview.log.answers import Answered
from regretopt.interview.log.preferences import Favoured
from regretopt.interview.log.questions import Asked, Shown
from regretopt.interview.log.requirements import Required
from regretopt.service.app import create_app
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.report import estimator, render
from regretopt.service.report.aggregate import Need, Tally, needs_of, tally_of
from regretopt.service.report.estimator import Customer
from regretopt.service.report.render import report_html
from regretopt.service.storage import database as storage
from regretopt.service.storage.engine import open_engine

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


@pytest.fixture(autouse=True)
def one_short_chain(monkeypatch):
    monkeypatch.setattr(estimator, "CHAINS", 1)
    monkeypatch.setattr(estimator, "DRAWS_A_ROUND", 40)
    monkeypatch.setattr(estimator, "MOST_R_HAT", np.inf)
    monkeypatch.setattr(estimator, "LEAPFROG_STEPS", 24)


def lamps(folder, more=""):
    (folder / "lamps.csv").write_text(LAMPS)
    (folder / "lamps.toml").write_text(INSTANCE + more)
    return regretopt.load(folder / "lamps.toml")


def words(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", page)).split())


def start(client, **body):
    return "/api/interviews/" + client.post("/api/interviews", json={"problem": "lamps", **body}).json()["id"]


def answered(number, options, choice):
    asked = Asked(id=f"q{number}", options=tuple(options), column_units={}, criterion_units={}, max_regret=1)
    return asked, Answered(question=asked.id, choice=choice)


def headphone_customers():
    """The true median shares of 60 truthful customers, and each one's pairs of (chosen, other)."""
    saved = json.loads((FIXTURES / "headphone_customers.json").read_text())
    paths = [tuple(map(tuple, group["pairs"])) for group in saved["groups"] for _ in range(group["customers"])]
    return saved["median_shares"], paths


def shoppers(problem, utilities, rng, said=lambda person: ()):
    """Saved interviews, in which each person chooses within random pairs."""
    blank = regretopt.Interview(problem).to_dict()
    shown = [Shown.of(problem, problem.space.option(problem.space.point(at))) for at in range(problem.space.count())]
    for person, own in enumerate(utilities):
        events = list(said(person))
        for number in range(12):
            pair = rng.choice(len(shown), 2, replace=False)
            events += answered(number, (shown[at] for at in pair), int((own[pair] + rng.gumbel(0, 0.02, 2)).argmax()))
        yield blank | {"events": [event.model_dump(mode="json") for event in events]}


def test_weights_are_the_customers_own_and_what_nobody_weighs_has_no_price():
    rng, people = np.random.default_rng(0), 50
    price, light, height, idle = np.vstack([np.zeros(4), np.ones(4), rng.random((60, 4))]).T
    columns = {"price": 100 + 200 * price, "light": light, "height": height, "idle": idle}
    criteria = {"price": {"prefer": "low", "money": True}, "light": {}, "height": {"prefer": "ideal"}, "idle": {}}
    table = {name: values.tolist() for name, values in columns.items()} | {"colour": list("rg" * 31)}
    public = PublicProblemView(catalog(table, criteria | {"colour": {"prefer": "any"}}))
    true, ideals = rng.dirichlet([10, 6, 4], people), rng.choice([0.2, 0.8], people).tolist()
    utilities = [w @ [1 - price, light, 1 - abs(height - x) / 0.8] for w, x in zip(true, ideals, strict=True)]
    records = shoppers(public.problem, utilities, rng, lambda at: [Favoured(criterion="height", value=ideals[at])])
    steps = [regretopt.Interview.from_dict(record, public.problem)._state for record in records]
    tally = Tally(customers=[Customer.of(step, public.problem.scale) for step in steps], recommended=[None] * people)
    found = {weight.title: weight for weight in render.weights_of(public, tally)}
    shares = [found[name].share.middle for name in ("price", "light", "height")]
    assert shares == pytest.approx(np.median(true, axis=0), abs=0.06)
    assert found["light"].worth.middle == pytest.approx(np.median(200 * true[:, 1] / true[:, 0]), rel=0.25)
    assert {(found[name].counts, found[name].worth) for name in ("idle", "colour")} == {(False, None)}
    assert max(found[name].share.high for name in ("idle", "colour")) < 0.1


@pytest.mark.slow
def test_a_shared_favourite_is_not_put_down_to_the_criteria_that_go_with_it(monkeypatch):
    """Everybody likes over-ear headphones, which also have long batteries. The interviews are the default ones."""
    monkeypatch.undo()
    problem = regretopt.load("example:headphones")
    true, paths = headphone_customers()
    pairs = {pair for path in paths for pair in path}
    assert len({frozenset(path[0]) for path in paths}) == 1
    shown = {name: Shown.of(problem, problem.space.option(problem.space.find(name))) for pair in pairs for name in pair}
    blank, customers = regretopt.Interview(problem).to_dict(), {}
    for path in set(paths):
        events = [
            event.model_dump(mode="json")
            for number, pair in enumerate(path)
            for event in answered(number, (shown[name] for name in pair), 0)
        ]
        customers[path] = Customer.of(
            regretopt.Interview.from_dict(blank | {"events": events}, problem)._state, problem.scale
        )
    tally = Tally(customers=[customers[path] for path in paths], recommended=[None] * len(paths))
    found = {weight.title: weight.share for weight in render.weights_of(PublicProblemView(problem), tally)}
    assert {title: share.middle for title, share in found.items()} == pytest.approx(true, abs=0.12)
    assert all(found[title].low <= share <= found[title].high for title, share in true.items())
    assert (next(iter(found)), list(found)[-1]) == ("Sound score", "Battery")


def test_one_answer_from_everybody_leaves_wide_intervals_and_the_page_says_so(tmp_path):
    public = PublicProblemView(lamps(tmp_path))
    options = [
        Shown.of(public.problem, public.problem.space.option(public.problem.space.find(n))) for n in ("Spark", "Dud")
    ]
    events = [event.model_dump(mode="json") for event in answered(0, options, 0)]
    interview = regretopt.Interview.from_dict(
        regretopt.Interview(public.problem).to_dict() | {"events": events}, public.problem
    )
    customers, best = [Customer.of(interview._state, public.problem.scale)] * 60, interview.recommend().option
    tally = Tally(opened=60, informative=60, finished=60, customers=customers, recommended=[best] * 60)
    assert all(weight.share.high - weight.share.low > 0.5 for weight in render.weights_of(public, tally))
    assert "only a rough picture" in words(report_html("lamps", public, tally))


def test_a_weight_that_may_be_negative_counts_by_its_size():
    rng = np.random.default_rng(0)
    a, b = np.vstack([[0, 0], [1, 1], rng.random((30, 2))]).T
    criteria = {"a": {"weight": [-1, 1]}, "b": {"weight": [0, 1]}}
    problem = catalog({"a": a.tolist(), "b": (100 * b).tolist()}, criteria, weights={"scale": "absolute"})
    steps = (regretopt.Interview.from_dict(r, problem)._state for r in shoppers(problem, [0.3 * b - 0.7 * a] * 15, rng))
    tally = Tally(customers=[Customer.of(step, problem.scale) for step in steps], recommended=[None] * 15)
    shares = {weight.title: weight.share.middle for weight in render.weights_of(PublicProblemView(problem), tally)}
    assert shares == pytest.approx({"a": 0.7, "b": 0.3}, abs=0.06)


def test_the_posteriors_gradient_is_its_slope(tmp_path):
    problem, rng = lamps(tmp_path, TASTES), np.random.default_rng(0)
    said = [[], [Favoured(criterion="colour", value="red")], [Favoured(criterion="height", value=None)]]
    records = shoppers(problem, rng.random((3, 6)), rng, said.__getitem__)
    steps = [regretopt.Interview.from_dict(record, problem)._state for record in records]
    model = estimator._Model([Customer.of(step, problem.scale) for step in steps], 5)
    point = rng.normal(0, 0.5, model.size)
    slopes = approx_fprime(point, lambda at: model.log_density(at)[0])
    assert model.log_density(point)[1] == pytest.approx(slopes, abs=1e-3)


def test_the_sampler_draws_from_a_narrow_correlated_gaussian():
    covariance = np.array([[0.04, 0.0395, 0], [0.0395, 0.04, 0], [0, 0, 1]])
    precision = np.linalg.inv(covariance)

    def log_density(point):
        return -(point - 1) @ precision @ (point - 1) / 2, precision @ (1 - point)

    chain = estimator.hamiltonian_draws(log_density, np.zeros(3), 2, np.random.default_rng(0))
    draws = np.array(list(islice(chain, 600)))
    whitened = (draws - 1) @ np.linalg.cholesky(precision)
    assert whitened.mean(axis=0) == pytest.approx(np.zeros(3), abs=0.2)
    assert np.cov(whitened.T) == pytest.approx(np.eye(3), abs=0.25)


def test_r_hat_finds_chains_that_differ_or_drift():
    draws = np.random.default_rng(0).standard_normal((4, 2000, 4))
    draws[:2, :, 1] += 2
    draws[:, :1000, 2] += 2
    draws[..., 3] = 0.5
    # The means of the eight halves are four 0s and four 2s, whose sample variance is 8/7.
    apart = np.sqrt(1 + 8 / 7)
    assert estimator.split_r_hat(draws) == pytest.approx([1, apart, apart, 1], abs=0.03)


@pytest.mark.parametrize("apart", [0, 1])
def test_the_page_gives_no_shares_or_prices_if_the_chains_disagree(tmp_path, monkeypatch, apart):
    def chain(log_density, start, dense, rng):
        centre = apart * rng.standard_normal(len(start))
        while True:
            yield centre + rng.normal(0, 0.1, len(start))

    monkeypatch.undo()
    monkeypatch.setattr(estimator, "hamiltonian_draws", chain)
    problem, rng = lamps(tmp_path), np.random.default_rng(0)
    interview = regretopt.Interview.from_dict(next(shoppers(problem, rng.random((1, 6)), rng)), problem)
    customers, best = [Customer.of(interview._state, problem.scale)] * 5, interview.recommend().option
    tally = Tally(opened=5, informative=5, finished=5, customers=customers, recommended=[best] * 5)
    text = words(report_html("lamps", PublicProblemView(problem), tally))
    assert ("cannot tell what your customers weigh, or what they would pay" in text) == bool(apart)
    assert ("90% interval" in text) == ("What they would pay for" in text) == (not apart)
    assert "The products never recommended" in text


def test_the_command_reports_on_a_sample_and_names_nobody(tmp_path, run):
    problem, store = lamps(tmp_path), storage.Storage(str(tmp_path / "regretopt.db"))
    record = next(shoppers(problem, [np.array([9, 1, 4.5, 7, 2.5, 1])], np.random.default_rng(0)))
    for number in range(7):
        store.create(f"secret{number}", "lamps", record)
    store.create("damaged", "lamps", record | {"events": [{"event": "answered"}]})
    store.create("elsewhere", "other", record)
    done = run("report", "lamps.toml", "--sample", 6)
    assert done.stdout == "Wrote report.html. Interviews: 7 read, 6 replayed, 1 skipped.\n"
    page = (tmp_path / "report.html").read_text()
    text = words(page)
    assert re.search(r"light 900 lm instead of 100 lm \d+% \d+% to \d+% .* Price 20 EUR instead of 100 EUR \d+% ", text)
    assert "90% interval" in text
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
        store, public = storage.Storage(database), PublicProblemView(problem)
        text = words(report_html("lamps", public, tally_of(store, "lamps", public, 200, 60)))
        assert "Price at most 50 EUR and light at least 640 lm 5 83%" in text
        assert "too involved to list fewer than 5" in text
        assert "blue 5 100%" in text
        assert "The typical ideal is 35 cm." in text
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
        ("height > 1 m and price < 9", [Need("Price below", "EUR", 9, 80), Need("height above", "cm", 100, 20)]),
        ("height <= -3", [Need("height at most", "cm", -3, 20)]),
        ("height == 35", [Need("height is 35 cm")]),
        ("colour == ann", []),
        ("colour contains 'Ann'", []),
        ("price < 9 and ann == 1", []),
        ("price + 5551234 <= 0", []),
    ],
)
def test_only_known_names_and_values_come_through(tmp_path, rule, needs):
    assert needs_of(PublicProblemView(lamps(tmp_path, TASTES)), [Required(rule=rule, units={})]) == needs


def test_small_groups_of_leavers_are_pooled():
    tally = Tally(left_after=Counter({0: 9, 1: 2, 2: 3, 4: 6, 11: 1}))
    pooled = [("Left before any answer", 9), ("Left after 1 to 2 answers", 5), ("Left after 4 to 11 answers", 7)]
    assert render.leaving(tally) == pooled
    assert render.leaving(Tally(left_after=Counter({3: 4}))) == [("Left", 4)]


def test_amounts_are_rounded_away_from_what_the_shop_has_and_a_year_stays_one():
    assert Need("Price at most", "EUR", span=500).at(129.9) == "Price at most 120 EUR"
    assert Need("Price at most", "EUR", span=500).at(0.29) == "Price at most 0.29 EUR"
    assert Need("Year at least", span=15).at(2027) == "Year at least 2027"


def test_no_worth_is_given_for_people_who_hardly_weigh_money(tmp_path, monkeypatch):
    monkeypatch.setattr(render, "swings_of", lambda *_: np.tile([0.01, 0.99], (3, 5, 1)))
    public, tally = PublicProblemView(lamps(tmp_path)), Tally(opened=5, finished=5, recommended=[None] * 5)
    found = render.weights_of(public, tally)
    assert [(weight.share.middle, weight.worth) for weight in found] == [(0.99, None), (0.01, None)]
    tally.recommended = [regretopt.Interview(public.problem).recommend().option] * 5
    text = words(report_html("lamps", public, tally))
    assert "No figures, since the answers show no clear sign that the price counts" in text
    assert "rough picture" not in text


def reported(database, name, problem):
    public = PublicProblemView(problem)
    return words(report_html(name, public, tally_of(storage.Storage(database), name, public, 200, 60)))


def test_budgets_refused_starts_and_levels_that_the_shop_lacks_are_reported_from_five(tmp_path, database):
    problem, repeated = lamps(tmp_path, TASTES), {"Idempotency-Key": "one customer tries again"}
    with TestClient(create_app({"lamps": problem}, database), "http://localhost") as client:

        def refused_start(rule, **more):
            return client.post("/api/interviews", json={"problem": "lamps", "require": [rule]}, **more).status_code

        for number, colour in enumerate(["Green", "green ", "GREEN", "green"]):
            url = start(client)
            assert client.post(f"{url}/openers", json={"name": "price", "value": 11 + number}).status_code == 409
            for rule in (f"price < 90 and colour == '{colour}'", "colour == 'Ann Lee'", "colour != 'pink'") * 2:
                assert client.post(f"{url}/requirements", json={"rule": rule}).json()["code"] == "invalid"
        assert [refused_start("price <= 15"), refused_start("colour == 'green'")] == [409, 422]
        assert {refused_start("colour == 'mauve'", headers=repeated) for _ in range(5)} == {422}
        start(client)
    text = reported(database, "lamps", problem)
    assert "Price at most 13 EUR 5 62%" in text
    assert "colour is “green” 5 62%" in text
    assert not re.search("(?i)ann lee|pink|mauve", text)
    store = storage.Storage(database)
    store.purge(timedelta(days=1))
    assert len(store.refused_starts("lamps")) == 3
    store.purge(timedelta(days=-1))
    assert not store.refused_starts("lamps")


def test_a_report_on_a_model_has_its_refused_picks(tmp_path):
    attributes = {
        "bulb": {"dim": {"light": 1, "price": 2}, "bright": {"light": 9, "price": 5}},
        "shade": {"paper": {"light": 1, "price": 1}, "glass": {"light": 2, "price": 8}, "lead": {"price": 30}},
    }
    criteria, rules = {"price": {"prefer": "low", "money": True}, "light": {}}, ["bulb == 'bright' -> shade != 'paper'"]
    problem = regretopt.load({"attributes": attributes, "criteria": criteria, "rules": rules}, space="compiled")
    database = str(tmp_path / "shop.db")
    with TestClient(create_app({"lamps": problem}, database), "http://localhost") as client:

        def pick(url, name, value):
            return client.post(f"{url}/picks", json={"name": name, "value": value}).status_code

        for url in [start(client) for _ in range(5)]:
            tried = [pick(url, "bulb", "bright"), pick(url, "shade", "paper"), pick(url, "shade", "silk")]
            assert tried == [200, 409, 422]
        # What somebody has turned down, the shop does have.
        url = start(client, require=["bulb == 'dim'"])
        question = client.get(url).json()["question"]
        client.post(f"{url}/answers", json={"question": question["id"], "choice": "none"})
        assert pick(url, "shade", question["options"][0]["attributes"]["shade"]) == 409
    store, listed = (
        storage.Storage(database),
        regretopt.load({"attributes": attributes, "criteria": criteria, "rules": rules}, space="listed"),
    )
    light = np.array([listed.space.option(listed.space.point(at)).attributes["light"] for at in range(5)])
    for number, record in enumerate(shoppers(listed, [light] * 5, np.random.default_rng(0))):
        store.create(f"chooser{number}", "lamps", record)
    text = reported(database, "lamps", problem)
    assert "bulb is bright and shade is paper 5 45%" in text
    assert "shade is “silk” 5 45%" in text
    assert "too rare" not in text
    assert "bulb: bright 5 100% shade: glass 5 100%" in text
    assert "bulb: dim shade: lead shade: paper" in text


def test_a_model_has_parts_for_products():
    attributes = {"bulb": {"dim": {"light": 1}, "bright": {"light": 5}}, "cord": {"short": {}, "long": {"light": 1}}}
    display = {"hide": ["cord"], "labels": {"bulb": "Bulb"}}
    public = PublicProblemView(
        regretopt.load({"attributes": attributes, "display": display, "criteria": {"light": {}}})
    )
    build = public.option(regretopt.Interview(public.problem).recommend().option)
    most, never, _ = render.recommended(public, Tally(recommended=[build] * 5))
    assert (most.rows, never) == ([("Bulb: bright", 5)], ["Bulb: dim"])


def test_an_empty_database_gives_a_page_and_no_other_file_is_replaced(tmp_path, run):
    lamps(tmp_path)
    storage.Storage(str(tmp_path / "regretopt.db"))
    for _ in range(2):
        assert run("report", "lamps.toml").returncode == 0
    assert "holds no interviews for “lamps”" in words((tmp_path / "report.html").read_text())
    assert "already holds something else" in run("report", "lamps.toml", "-o", "lamps.csv").stderr
