"""An open interview survives any change to the options: no false bound, no lost answer, no error."""

import importlib.util
import json

import numpy as np
import pytest
from places import FIXTURES
from pytest import approx
from samples import catalog

import regretopt
from regretopt import InputError, Interview
from regretopt.deadline import TimeBudget

LOW = {"prefer": "low"}


def reopened(interview, problem):
    return Interview.from_dict(json.loads(json.dumps(interview.to_dict())), problem)


def answer_all(interview, utility, most=100):
    while len(interview.answers) < most and (question := interview.ask()):
        interview.tell(question, int(np.argmax([utility(option) for option in question.options])))
    return interview


DRIVES = {"id": list("abcde"), "storage": ["128GB", "256GB", "512GB", "1TB", "2TB"], "price": [20, 30, 45, 90, 200]}


def drives(first=0):
    return catalog({k: v[first:] for k, v in DRIVES.items()}, {"storage": {}, "price": LOW}, catalog={"id": "id"})


@pytest.mark.parametrize("first", [2, 3])
@pytest.mark.parametrize("share", [0.2, 0.5, 0.52, 0.9])
def test_answers_keep_their_unit_when_the_commonest_changes(first, share):
    gigabytes = dict(zip("abcde", [128, 256, 512, 1000, 2000], strict=True))
    worth = {
        name: share * (gigabytes[name] - 128) / 1872 + (1 - share) * (200 - price) / 180
        for name, price in zip("abcde", DRIVES["price"], strict=True)
    }
    interview = answer_all(Interview(drives(), tolerance=0), lambda option: worth[option.id])
    resumed = answer_all(reopened(interview, drives(first)), lambda option: worth[option.id])
    assert resumed.recommend().option.id == max("abcde"[first:], key=worth.get)
    assert resumed.recommend().max_regret == approx(0, abs=1e-7)
    shown = resumed.answers[0].question.options[0]
    assert shown.attributes["storage"] == gigabytes[shown.id] / 1000


def test_a_requirement_keeps_its_unit():
    sizes = {"id": list("abc"), "price": [1, 2, 3], "speed": [1, 2, 3]}
    before, after = (
        catalog(sizes | {"storage": cells}, {"speed": {}, "price": LOW}, catalog={"id": "id"})
        for cells in (["128GB", "512GB", "900GB"], ["512GB", "1TB", "2TB"])
    )
    interview = Interview(before)
    interview.require("storage <= 512")
    assert reopened(interview, after).possible("id") == ["a"]


def test_a_version_1_record_gets_its_units_back():
    resumed = Interview.load(FIXTURES / "interview_v1_units.json", drives(2))
    assert resumed.requirements == ["storage <= 1000"]
    assert resumed.possible("id") == ["c", "d"]
    assert resumed.to_dict()["version"] == 3
    assert resumed.to_dict()["scale"]["criteria"]["storage"].items() >= {"low": 0.128, "high": 2, "unit": "TB"}.items()
    # Its person weighs storage 0.8, and had proven d best.
    assert (resumed.recommend().option.id, resumed.recommend().max_regret) == ("d", approx(0, abs=1e-7))


@pytest.mark.parametrize("name", ["interview_v1.json", "interview_v1_kinds.json", "interview_v1_absolute.json"])
def test_an_upgrade_gives_back_the_features_that_were_stored(name):
    stored = json.loads((FIXTURES / name).read_text())
    problem = regretopt.load(FIXTURES / f"{stored['problem']}.toml")
    interview = Interview.from_dict(stored, problem)
    assert (len(interview.events), interview.set_aside) == (len(stored["events"]), [])
    for old, new in zip(stored["events"], interview.events, strict=True):
        if old["event"] == "asked":
            features = [[o["features"].get(p, 0) for p in problem.parameters] for o in old["options"]]
            assert new.features(interview.problem) == approx(np.array(features))


@pytest.mark.parametrize(("constant", "criterion", "new"), [(1, {}, 5), ("x", {"order": ["x", "y"]}, "y")])
def test_a_criterion_that_was_constant_counts_once_it_varies(constant, criterion, new):
    rows = {"id": list("pq"), "a": [10, 0], "b": [0, 10], "warranty": [constant] * 2}
    criteria = {"a": {}, "b": {}, "warranty": criterion}
    interview = answer_all(Interview(catalog(rows, criteria, catalog={"id": "id"}), tolerance=0), lambda o: o.id == "p")
    more = {name: [*cells, cell] for (name, cells), cell in zip(rows.items(), ["r", 10, 0, new], strict=True)}
    assert reopened(interview, catalog(more, criteria, catalog={"id": "id"})).recommend().option.id == "r"


def test_a_taste_with_one_level_counts_once_it_has_two():
    criteria = {"a": {}, "brand": {"prefer": "any"}}
    interview = Interview(catalog({"a": [1, 0], "brand": ["x", "x"]}, criteria))
    resumed = reopened(interview, catalog({"a": [1, 0], "brand": ["x", "y"]}, criteria))
    assert resumed.recommend().max_regret == approx(1)


@pytest.mark.parametrize("gap", [None, "ask us"])
@pytest.mark.parametrize("rule", ["mass <= 2", "not mass > 2"])
def test_a_requirement_goes_on_without_a_row_that_has_no_value(rule, gap):
    rows, criteria = {"a": [1, 2, 3, 4, 5, 6], "mass": [1, 2, 3, 3, 3, 3]}, {"a": {}}
    interview = Interview(catalog(rows, criteria))
    interview.require(rule)
    resumed = reopened(interview, catalog({"a": [*rows["a"], 9], "mass": [*rows["mass"], gap]}, criteria))
    assert resumed.recommend().option.attributes["a"] == 2
    resumed.lift(rule)
    assert resumed.recommend().option.attributes["a"] == 9


def test_what_names_a_lost_column_is_set_aside_and_comes_back_with_it():
    rows = {"id": list("pqr"), "a": [10, 0, 6], "b": [0, 10, 6], "c": [0, 5, 2], "mass": [1, 1, 3]}
    whole = catalog(rows, {"a": {}, "b": {}, "c": {}}, catalog={"id": "id"})
    interview = Interview(whole, prior={"kind": "gaussian", "mean": {"c": 0.5}, "sd": 0.3})
    interview.tell(interview.ask(), 0)
    interview.require("mass <= 2")
    interview.assume("c >= 0.1")
    resumed = reopened(
        interview, catalog({k: rows[k] for k in ("id", "a", "b")}, {"a": {}, "b": {}}, catalog={"id": "id"})
    )
    assert {(each.kind, each.subject) for each in resumed.set_aside} == {
        ("prior", ""),
        ("requirement", "mass <= 2"),
        ("assumption", "c >= 0.1"),
        ("answer", "q1"),
    }
    assert (len(resumed.answers), resumed.possible("id")) == (1, list("pqr"))
    assert resumed.recommend().max_regret == approx(0.4)
    back = reopened(resumed, whole)
    assert (back.set_aside, back.recommend().max_regret) == ([], approx(interview.recommend().max_regret))


def test_an_order_may_gain_a_level():
    def shop(order):
        return catalog({"grade": order, "price": range(len(order))}, {"grade": {"order": order}, "price": LOW})

    interview = answer_all(Interview(shop(["fair", "good"])), lambda option: option.attributes["price"])
    resumed = reopened(interview, shop(["fair", "good", "fine"]))
    assert (resumed.set_aside, resumed.recommend().option.attributes["grade"]) == ([], "fine")


def bike(tmp_path, parts, space="auto"):
    lines = "".join(f"   {name} {{fun {fun}, price {price}}}\n" for name, (fun, price) in parts.items())
    (tmp_path / "bike.uvl").write_text(f"features\n Bike\n  optional\n{lines}")
    return regretopt.load(tmp_path / "bike.uvl", criteria={"fun": {}, "price": LOW}, space=space)


PARTS = {"Bell": (1, 1), "Lamp": (5, 2), "Rack": (2, 6)}


def test_a_forbidden_part_may_leave_the_model(tmp_path, run):
    interview = Interview(bike(tmp_path, PARTS))
    interview.forbid("Rack")
    interview.tell(interview.ask(), 0)
    interview.save(tmp_path / "mine.json")
    resumed = Interview.load(tmp_path / "mine.json", bike(tmp_path, {"Bell": (1, 1), "Lamp": (5, 2)}))
    assert [each.subject for each in resumed.set_aside] == ["Rack != true"]
    assert len(answer_all(resumed, lambda option: option.attributes["fun"]).answers) >= 1
    (tmp_path / "b.toml").write_text('model.file = "bike.uvl"\ncriteria = { fun = {}, price = { prefer = "low" } }')
    assert "Rack != true is set aside" in run("ask", "b.toml", "--save", "mine.json").stdout


@pytest.mark.parametrize("space", ["listed", "compiled", "mip"])
def test_ruled_out_builds_stay_out_when_a_part_is_added(tmp_path, space):
    interview = Interview(bike(tmp_path, PARTS, space))
    interview.tell(question := interview.ask(), "none")
    resumed = reopened(interview, bike(tmp_path, PARTS | {"Horn": (0, 1)}, space))
    for option in question.options:
        same = {name: option.attributes[name] for name in PARTS}
        assert resumed.complete(same).option.attributes["Horn"] is True


def test_ruled_out_builds_stay_out_when_an_attribute_is_added():
    def shop(**more):
        sizes = {name: {"room": at, "price": at**2} for at, name in enumerate("sml")}
        return regretopt.load({"attributes": {"size": sizes, **more}, "criteria": {"room": {}, "price": LOW}})

    interview = Interview(shop())
    interview.tell(question := interview.ask(), "none")
    left = set("sml") - {option.attributes["size"] for option in question.options}
    assert set(reopened(interview, shop(colour=["red", "blue"])).possible("size")) == left


SHELF = {"name": ["Ash", "Ash", "Elm", "Oak"], "colour": ["red", "blue", "red", "red"], "stock": [5, 2, 7, 1]}
SHELF |= {"price": [10, 10, 90, 60], "size": [1, 1, 9, 2]}


@pytest.mark.parametrize("columns", [list(SHELF), ["price", "size", "stock"]], ids=["named", "numbers"])
def test_without_ids_a_ruled_out_row_stays_out_when_its_stock_or_price_changes(columns):
    rows, criteria = {name: [SHELF[name][at] for at in (0, 2, 3)] for name in columns}, {"price": LOW, "size": {}}
    interview = Interview(catalog(rows, criteria))
    interview.tell(interview.ask(), "none")
    changed = {name: cells[::-1] for name, cells in (rows | {"stock": [4, 6, 0], "price": [9, 80, 60]}).items()}
    assert reopened(interview, catalog(changed, criteria)).possible("size") == [2]


def test_a_twin_in_another_colour_is_another_option():
    criteria = {"price": LOW, "size": {}}
    interview = Interview(catalog(SHELF, criteria))
    question, later = interview.ask(), catalog({name: cells[1:] for name, cells in SHELF.items()}, criteria)
    assert {"name": "Ash", "colour": "red"}.items() <= min(question.options, key=lambda o: o.id).attributes.items()
    replaced = reopened(interview, later).ask()
    assert {(o.attributes["name"], o.attributes["colour"]) for o in replaced.options} == {
        ("Ash", "blue"),
        ("Elm", "red"),
    }
    interview.tell(question, "none")
    assert reopened(interview, later).possible("name") == ["Ash", "Oak"]


def test_a_question_is_replaced_when_a_link_changes():
    def shop(link):
        rows = {"id": list("pq"), "a": [1, 0], "b": [0, 1], "url": [link, "/q"]}
        return catalog(rows, {"a": {}, "b": {}}, catalog={"id": "id", "link": "url"})

    interview = Interview(shop("/old"))
    question = interview.ask()
    assert reopened(interview, shop("/old")).ask() == question
    assert {option.attributes["url"] for option in reopened(interview, shop("/new")).ask().options} == {"/new", "/q"}


def test_a_plan_survives_a_reload_with_no_time(cases):
    spec = importlib.util.spec_from_file_location("depots", cases / "depots.py")
    spec.loader.exec_module(depots := importlib.util.module_from_spec(spec))
    criteria = {"cost": LOW, "co2": LOW, "unmet": LOW, "jobs": {}}
    problem = regretopt.load(depots.build(5, 12), criteria=criteria)
    interview = answer_all(Interview(problem, time_budget=None), lambda option: -option.attributes["cost"], 3)
    best, saved = interview.recommend(), interview.to_dict()
    assert not best.cut_short
    assert Interview.from_dict(saved, problem).recommend().option == best.option
    saved["settings"]["time_budget"] = 0
    hurried = Interview.from_dict(saved, regretopt.load(depots.build(5, 12), criteria=criteria)).recommend()
    rejected = [a.question.options[1 - a.choice] for a in interview.answers]
    assert hurried.cut_short
    assert hurried.option not in rejected
    assert hurried.option.attributes["cost"] <= best.option.attributes["cost"] * 1.05
    assert hurried.max_regret <= 1 + 1e-6


def test_the_stages_of_a_step_share_one_budget(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: now[0])
    budget = TimeBudget(2)
    with budget.stage(0.5) as deadline:
        assert deadline.remaining == 1
        now[0] += 0.5
    now[0] += 60  # the person reads
    with budget.stage() as whole, budget.stage(0.5) as part:
        assert (whole.remaining, part.remaining, budget.cut_short) == (1.5, 0.75, False)
        now[0] += 1
    assert budget.cut_short


@pytest.mark.parametrize("levels", [200, 1000])
def test_a_taste_with_many_levels_walks_in_few_dimensions(levels):
    rows = {"brand": [f"b{at}" for at in range(levels)], "price": np.random.default_rng(0).random(levels)}
    interview = Interview(catalog(rows, {"price": LOW, "brand": {"prefer": "any"}}))
    answer_all(interview, lambda option: -option.attributes["price"], 2).undo()
    assert interview._state.belief.posterior.population.coordinates.walk.freedom == 1
    assert interview.recommend().max_regret <= 1 + 1e-9


class Shop:
    """A catalog that changes at random. Sizes are kept in grams, and written in whichever unit comes."""

    def __init__(self, rng, has_ids):
        self.rng, self.has_ids, self.made = rng, has_ids, 0
        self.columns = ["price", "size", "warranty", "brand", "mass"]
        self.rows = [self.row(warranty=1, brand=rng.choice(list("xy"))) for _ in range(8)]

    def row(self, **fixed):
        rng, self.made = self.rng, self.made + 1
        numbers = {"price": rng.integers(10, 99), "size": rng.integers(1, 40) * 100, "warranty": rng.integers(1, 4)}
        return {
            "name": f"item {self.made}",
            **numbers,
            "brand": rng.choice(list("xyz")),
            "mass": rng.integers(1, 9),
        } | fixed

    def change(self):
        rng = self.rng
        kept = [row for row in self.rows if rng.random() < 0.7] or self.rows[:1]
        self.rows = [row | {"price": rng.integers(1, 150)} if rng.random() < 0.3 else row for row in kept]
        self.rows += [self.row(**({"mass": None} if rng.random() < 0.3 else {})) for _ in range(rng.integers(1, 4))]
        rng.shuffle(self.rows)
        if rng.random() < 0.3 and len(self.columns) > 3:
            self.columns.remove(rng.choice(self.columns[2:]))

    def load(self):
        table = {name: [row[name] for row in self.rows] for name in ("name", *self.columns)}
        share = self.rng.choice([0.1, 0.9])
        table["size"] = [f"{g} g" if self.rng.random() < share else f"{g / 1000} kg" for g in table["size"]]
        criteria = {"price": LOW, "size": {}, "warranty": {}, "brand": {"prefer": "any"}}
        used = {name: keys for name, keys in criteria.items() if name in table}
        return catalog(table, used, catalog={"id": "name"} if self.has_ids else {})


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_a_catalog_that_changes_at_random(seed):
    rng = np.random.default_rng(seed)
    shop = Shop(rng, has_ids=seed % 2)
    # What the person feels for a euro, a gram, a year and each brand. It knows nothing of any scale.
    slopes = dict(zip(("price", "size", "warranty"), rng.random(3) * [-0.01, 0.0003, 0.3], strict=True))
    brands = dict(zip("xyz", rng.random(3) * 0.5, strict=True))

    def utility(name):
        row = next(row for row in shop.rows if row["name"] == name)
        numbers = sum(slope * row[column] for column, slope in slopes.items() if column in shop.columns)
        return numbers + brands[row["brand"]] * ("brand" in shop.columns)

    interview, ruled_out = Interview(shop.load(), seed=seed, tolerance=0, time_budget=None), set()
    interview.require(f"mass <= {sorted(row['mass'] for row in shop.rows)[-2]}")
    limit = int(interview.requirements[0].split()[-1])
    if seed % 3 == 0 and (question := interview.ask()):
        interview.tell(question, "none")
        ruled_out = {option.attributes["name"] for option in question.options}
    for _ in range(4):
        answer_all(interview, lambda option: utility(option.attributes["name"]), len(interview.answers) + 2).ask()
        said = [(answer.question.id, answer.choice) for answer in interview.answers]
        shop.change()
        interview = reopened(interview, shop.load())
        assert [(answer.question.id, answer.choice) for answer in interview.answers] == said
        fitting = [row for row in shop.rows if "mass" not in shop.columns or (row["mass"] or 99) <= limit]
        on_offer = {row["name"] for row in fitting} - ruled_out
        assert set(interview.possible("name")) == on_offer
        if not on_offer:
            assert interview.stop_reason == "no_options"
            continue
        # The bound is a share of the way from worst to best on the interview's own scale.
        scale, best = interview.to_dict()["scale"]["criteria"], interview.recommend()
        spans = {
            name: (axis["high"] - axis["low"]) * (1000 if axis["unit"] == "kg" else 1) for name, axis in scale.items()
        }
        levels = [brands[level] for level in scale.get("brand", {}).get("levels", "x")]
        whole_way = sum(abs(slope) * spans.get(name, 0) for name, slope in slopes.items()) + np.ptp(levels)
        loss = max(map(utility, on_offer)) - utility(best.option.attributes["name"])
        assert loss <= best.max_regret * whole_way + 1e-7
        assert not interview.conflict


def test_a_record_is_refused_where_no_criterion_is_left():
    with pytest.raises(InputError, match="other criteria"):
        reopened(Interview(catalog({"a": [0, 1]})), catalog({"b": [0, 1]}))
