"""The configurator's routes, against brute force on a small PC."""

import itertools
import random

import pyomo.environ as pyo
import pytest
import small_pc
from starlette.testclient import TestClient

import regretopt
from regretopt.service.app import create_app


class Customer:
    def __init__(self, client, **body):
        self.client = client
        state = client.post("/api/interviews", json={"problem": "shop", "max_questions": 0, **body}).json()
        self.path, self.state = f"/api/interviews/{state['id']}", state

    def post(self, route, **body):
        return self.client.post(f"{self.path}/{route}", json=body)

    def parts(self, **query):
        return self.client.get(f"{self.path}/parts", params=query).json()


def shop(folder, source=None, **settings):
    problem = regretopt.load(source or small_pc.write(folder), **settings)
    return TestClient(create_app({"shop": problem}, str(folder / "shop.db"), time_budget=None), "http://localhost")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return shop(tmp_path_factory.mktemp("pc"))


def holds(rule, build):
    name, sign, value = rule.rsplit(" ", 2)
    if sign == "<=":
        return small_pc.price(build) <= float(value)
    if sign == ">=":
        return small_pc.gpu(build) >= float(value)
    has = bool(build & {"Home", "Pro"}) if name == "System" else name.strip("`") in build
    return has == (value == "true")


def fitting(rules):
    return [build for build in small_pc.builds() if all(holds(rule, build) for rule in rules)]


def rule_of(part):
    return f"`{part}` == true" if " " in part else f"{part} == true"


def kept_with(part, rules):
    rivals = next((group for group in small_pc.ALTERNATIVES if part in group), ())
    replaced = {rule_of(rival) for rival in rivals if rival} | {f"{part} == false"}
    return [rule for rule in rules if rule not in replaced | ({"System == false"} if None in rivals else set())]


def check_remedies(found, wanted, own):
    """Returns how many changes are needed."""
    sizes = (list(itertools.combinations(own, size)) for size in range(len(own) + 1))
    enough = ([set(some) for some in sets if fitting([wanted, *set(own) - set(some)])] for sets in sizes)
    smallest = next(filter(None, enough))
    ways = [{change["give_up"]["about"] for change in way} for way in found["ways"]]
    assert len(ways) == min(len(smallest), 4) and all(way in smallest for way in ways)
    reason = {claim["about"] for claim in found["in_the_way"]}
    assert not fitting([wanted, *reason]) and all(fitting([wanted, *reason - {rule}]) for rule in reason)
    for way, dropped in zip(found["ways"], ways, strict=True):
        left = fitting([wanted, *set(own) - dropped])
        if way[0]["give_up"]["kind"] == "at_most":
            assert way[0]["instead"]["value"] == min(map(small_pc.price, left))
        assert fitting([wanted, *set(own) - dropped, *(c["instead"]["about"] for c in way if c["instead"])])
    return len(ways[0])


@pytest.mark.slow
@pytest.mark.parametrize(("space", "rounds"), [("listed", 5), ("compiled", 2), ("mip", 1)])
def test_possible_parts_reasons_and_smallest_changes_agree_with_brute_force(tmp_path, space, rounds):
    client, rng, needed = shop(tmp_path, space=space), random.Random(1), []
    for _ in range(rounds):
        build = rng.choice(small_pc.builds())
        rules = [rule_of(part) for part in rng.sample(sorted(build), 3)]
        rules += [f"Price <= {small_pc.price(build) + rng.choice([0, 60])}", f"gpu >= {small_pc.gpu(build)}"]
        rules += [rule for rule in ("SSD == false", "System == false") if holds(rule, build)]
        customer = Customer(client, require=rules)
        view = customer.parts()
        parts = [part for group in view["groups"] for part in group["parts"] if part["label"]]
        assert {part["name"]: part["price"] for part in parts} == small_pc.PRICES
        guess = {part["name"] for part in parts if part["in_best_guess"]}
        assert guess in fitting(rules) and view["price"]["value"] == small_pc.price(guess)
        for part in parts:
            wanted, own = rule_of(part["name"]), kept_with(part["name"], rules)
            assert part["picked"] == (wanted if wanted in rules else None)
            assert part["possible"] == bool(fitting([wanted, *own]))
            if not part["possible"]:
                needed.append(check_remedies(customer.post("remedies", name=part["name"]).json(), wanted, own))
    assert min(needed) == 1 < max(needed)


def test_a_pick_replaces_another_of_its_group_in_one_step(client):
    customer = Customer(client)
    for name in ("SSD", "HDD", "Home", "Swift 3"):
        customer.post("picks", name=name)
    kept = ["SSD == true", "HDD == true", "Home == true"]
    assert customer.post("picks", name="Ember 5").json()["requirements"] == [*kept, "`Ember 5` == true"]
    assert customer.post("undo").json()["requirements"] == [*kept, "`Swift 3` == true"]
    customer.post("picks", name="System", value=False)
    customer.post("picks", name="Storage", value=False)
    said = [(claim["kind"], claim["group"], claim["label"]) for claim in customer.parts()["choices"]]
    assert said == [("with", "Processor", "Swift 3"), ("without", "System", None), ("without", "Storage", None)]


def test_a_refused_limit_says_what_to_give_up_and_that_works(client):
    customer = Customer(client, require=["Price <= 1000"])
    found = customer.post("requirements", name="gpu", operator=">=", value=11).json()["remedies"]
    assert (found["wanted"]["label"], found["nearest"]["value"]) == ("Gaming", 6)
    [[change]] = found["ways"]
    assert [change["instead"][key] for key in ("label", "value", "unit")] == ["Price", 1440.5, "EUR"]
    body = {"rule": found["wanted"]["about"], "give_up": ["Price <= 1000"], "instead": [change["instead"]["about"]]}
    assert customer.post("picks", **body).json()["recommendation"]["option"]["attributes"]["Price"] == 1440.5
    assert customer.post("picks", **body).status_code == 404
    assert customer.post("undo").json()["requirements"] == ["Price <= 1000"]
    never = customer.post("picks", name="gpu", operator=">=", value=12).json()["remedies"]
    assert (never["possible"], never["in_the_way"], never["ways"]) == (False, [], [])


@pytest.mark.slow
def test_an_answer_of_none_can_be_what_to_give_up(tmp_path):
    (tmp_path / "kit.toml").write_text("""
        attributes.size = { s = { cost = 1, room = 1 }, m = { cost = 2, room = 3 }, l = { cost = 4, room = 4 } }
        criteria = { cost = { prefer = "low" }, room = {} }""")
    customer = Customer(shop(tmp_path, tmp_path / "kit.toml"), max_questions=5)
    size = customer.state["question"]["options"][0]["attributes"]["size"]
    customer.post("answers", question="q1", choice="none")
    [[change]] = customer.post("picks", name="size", value=size).json()["remedies"]["ways"]
    assert (change["give_up"]["kind"], change["give_up"]["about"]) == ("ruled_out", "q1")
    state = customer.post("picks", name="size", value=size, give_up=["q1"]).json()
    assert (state["answers"], state["recommendation"]["option"]["attributes"]["size"]) == ([], size)


def test_parts_are_searched_and_paged(client):
    customer = Customer(client)
    [group] = customer.parts(q="PROCESSOR swift", part_offset=1, part_size=1)["groups"]
    assert (group["total"], [part["label"] for part in group["parts"]]) == (2, ["Swift 7"])
    page = customer.parts(offset=4, size=1)
    assert (page["total"], [(g["heading"], g["label"]) for g in page["groups"]]) == (6, [("Extras", "System")])
    assert customer.parts(group="Kettle")["status"] == 404


def test_attributes_are_groups_and_private_prices_stay_private(tmp_path):
    (tmp_path / "kit.toml").write_text("""
        attributes.size = { s = { cost = 1, room = 1 }, l = { cost = 4, room = 4 } }
        display.labels = { size = "Size", "size=l" = "Large" }
        criteria = { total = { value = "2 * cost", prefer = "low", money = true }, room = {} }""")
    customer = Customer(shop(tmp_path, tmp_path / "kit.toml"), require=["size == 's'"])
    assert customer.post("picks", name="size", value="l").json()["requirements"] == ["size == 'l'"]
    view = customer.parts()
    assert view["price"]["value"] == 8
    parts = [(part["label"], part["price"], part["possible"]) for part in view["groups"][0]["parts"]]
    assert parts == [("s", None, True), ("Large", None, True)]


def test_an_optimisation_models_cards_summarise_its_plans(tmp_path):
    pack = pyo.ConcreteModel()
    pack.take = pyo.Var(["tent", "stove", "book"], domain=pyo.Binary)
    pack.rest = pyo.Objective(expr=5 * pack.take["tent"] + pack.take["book"], sense=pyo.maximize)
    pack.food = pyo.Objective(expr=4 * pack.take["stove"] + pack.take["book"], sense=pyo.maximize)
    pack.room = pyo.Constraint(expr=pack.take["tent"] + pack.take["stove"] <= 1)
    client = shop(tmp_path, pack)
    *objectives, decision = Customer(client, max_questions=5).state["question"]["lines"]
    assert [line["name"] for line in objectives] == ["rest", "food"]
    assert (decision["label"], sorted(decision["values"])) == ("take", ["stove, book", "tent, book"])
    assert not client.get("/api/problems/shop").json()["has_parts"]
