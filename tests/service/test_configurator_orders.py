"""Configure with past orders, and what a pick changed, over HTTP and in Chromium. The orders are simulated."""

import re

import pytest
import small_pc
from pages import PHONE, begin, check_screen, press, require_part, settled, stored
from playwright.sync_api import expect
from test_configurator import Customer, fitting, rule_of
from test_configurator import shop as client_of

from regretopt.explain.messages import ENGLISH

MODEL = """name = "Van"
rules = ["engine == 'electric' -> heater != 'diesel burner'", "supplier == 'Acme' -> paint != 'red'"]
[model]
orders = "secret-sales.csv"
[display]
hide = ["supplier"]
labels = { heater = "Heater", roof = "Roof", engine = "Engine", paint = "Paint" }
[attributes]
heater = { "diesel burner" = { price = 500 }, "heat pump" = { price = 900 } }
roof = { fixed = { price = 0 }, raised = { price = 3000, room = 1 } }
engine = { diesel = { price = 30000 }, petrol = { price = 28000 }, electric = { price = 40000 } }
paint = { white = { price = 0 }, red = { price = 400 } }
supplier = { Acme = { price = 0 }, Bolt = { price = 0 } }
"""
CRITERIA = '[criteria]\nprice = { prefer = "low", money = true, unit = "EUR" }\nroom = {}\n'
ORDERS = """engine,heater,roof,paint,supplier,count
diesel,diesel burner,fixed,white,Acme,4817
petrol,diesel burner,fixed,white,Bolt,2903
electric,heat pump,raised,white,Acme,2311
"""


def van(folder, criteria="", orders=ORDERS):
    (folder / "secret-sales.csv").write_text(orders)
    (folder / "van.toml").write_text(MODEL + criteria)
    return folder / "van.toml"


def build_of(view):
    return {group["name"]: group["chosen"][0]["value"] for group in view["groups"]}


def test_the_likeliest_build_comes_with_an_ordering_and_marks(tmp_path):
    customer = Customer(client_of(tmp_path, van(tmp_path, CRITERIA)))
    view = customer.parts()
    assert build_of(view) == {"engine": "diesel", "heater": "diesel burner", "roof": "fixed", "paint": "white"}
    names = [group["name"] for group in view["groups"]]
    assert (names[0], names[-1], view["next_group"]["name"], view["follows"]) == ("engine", "paint", "engine", "orders")
    marked = {part["value"] for group in view["groups"] for part in group["parts"] if part["usual"]}
    assert marked == {"diesel burner", "fixed", "white"}  # no engine has most of the sales
    changed = customer.post("picks", name="engine", value="electric").json()["changed"]
    moves = [(each["name"], each["after"][0]["value"], each["cause"], each["price"]) for each in changed["groups"]]
    assert moves == [("heater", "heat pump", "rule", 400), ("roof", "raised", "suggestion", 3000)]
    assert changed["price"] == 10_000 + 400 + 3000
    assert {group["name"] for group in customer.parts()["groups"][:2]} == {"roof", "paint"}
    assert [group["name"] for group in customer.parts(at=view["order"])["groups"]] == names


def test_the_likeliest_build_has_its_own_bound_and_answers_then_decide(tmp_path):
    customer = Customer(client_of(tmp_path, van(tmp_path, CRITERIA)), max_questions=5)
    build = customer.client.get(f"{customer.path}/build").json()
    assert build["option"]["attributes"]["price"] == 30_500
    assert build["max_regret"] == pytest.approx(1)  # it has no room, which may be all that matters
    question = customer.state["question"]
    roomy = max(range(2), key=lambda at: question["options"][at]["attributes"]["room"])
    state = customer.post("answers", question=question["id"], choice=roomy).json()
    view = customer.parts()
    assert (view["follows"], build_of(view)["roof"]) == ("preferences", "raised")
    assert build_of(view).items() <= state["recommendation"]["option"]["attributes"].items()


@pytest.mark.parametrize("criteria", ["", CRITERIA], ids=["no criteria", "criteria"])
def test_no_reply_has_a_sales_figure_or_a_hidden_part(tmp_path, criteria):
    """Two histories with the same ordering and marks must give the same replies."""

    def replies(name, orders):
        (folder := tmp_path / name).mkdir()
        customer = Customer(client_of(folder, van(folder, criteria, orders)))
        found = [customer.client.get("/api/problems/shop"), customer.post("picks", name="paint", value="white")]
        routes = ["", "/parts", "/build", "/recommendation?k=2", "/possible", "/statements", "/certificate", "/report"]
        found += [customer.client.get(customer.path + route) for route in routes]
        assert all(reply.status_code == 200 for reply in found[:-2]), [reply.text for reply in found]
        assert all(reply.status_code < 500 for reply in found)
        return [reply.text.replace(customer.state["id"], "") for reply in found]

    one, other = replies("one", ORDERS), replies("other", ORDERS.replace("4817", "5209"))
    assert one[:-1] == other[:-1]  # the report has the time of day
    assert not re.search(r"secret|supplier|Acme|Bolt|\b(4,?817|2,?903|10,?031)\b", "".join(one))


@pytest.mark.slow
def test_changes_and_their_causes_agree_with_brute_force_without_orders(tmp_path):
    client, causes = client_of(tmp_path), set()
    for part, most in [
        ("G90", 1500),
        ("W400", 1500),
        ("Pro", 900),
        ("Lights", 900),
        ("Onboard", 900),
        ("Swift 3", 900),
    ]:
        customer = Customer(client, require=[budget := f"Price <= {most}"])
        key = {"Idempotency-Key": "once"}
        state, again = (client.post(f"{customer.path}/picks", json={"name": part}, headers=key).json() for _ in "12")
        assert again["changed"] == state["changed"]
        old, new = (
            {name for name in small_pc.PRICES if each["recommendation"]["option"]["attributes"][name]}
            for each in (customer.state, state)
        )
        own = next((set(group) for group in small_pc.ALTERNATIVES if part in group), {part})
        left, listed = fitting([budget, rule_of(part)]), set()
        for change in state["changed"]["groups"]:
            before, after = ({each["name"] for each in change[side]} for side in ("before", "after"))
            can_stay = any(before <= build and (before or not after & build) for build in left)
            assert change["cause"] == ("suggestion" if can_stay else "rule")
            assert change["price"] == small_pc.price(after) - small_pc.price(before)
            listed |= before | after
            causes.add(change["cause"])
        assert listed == (old ^ new) - own
        assert state["changed"]["price"] == small_pc.price(new) - small_pc.price(old)
    assert causes == {"rule", "suggestion"}


def result_after(page, name):
    page.evaluate("document.addEventListener('regretopt-result', ({ detail }) => (window.result = detail))")
    press(page, name)
    return page.evaluate("window.result")


def test_a_model_without_criteria_is_only_configured(shop, visit, tmp_path):
    page = visit(shop.offer(van=van(tmp_path)), viewport=PHONE)
    press(page, "Next: Engine")
    rows = page.locator(".part-group h3 button")
    order = rows.evaluate_all("(all) => all.map((each) => each.dataset.id)")
    electric = page.locator(".part", has_text="electric")
    top = electric.bounding_box()["y"]
    press(page, re.compile("^electric"))
    assert rows.evaluate_all("(all) => all.map((each) => each.dataset.id)") == order
    assert electric.bounding_box()["y"] == pytest.approx(top, abs=1)
    expect(rows.filter(has_text="Heater")).to_contain_text("Had to change")
    press(page, re.compile("^Roof"))
    expect(page.locator(".part", has_text=ENGLISH["buildUsual"])).to_contain_text("raised")
    check_screen(page, "configurator-orders")
    press(page, "Other changes: 2")
    expect(page.locator("dialog div.rule")).to_contain_text("heat pump instead of diesel burner")
    expect(page.locator("dialog div.suggestion")).to_contain_text("raised instead of fixed")
    press(page, "Close")
    assert not re.search("question", page.locator(".frame").inner_text(), re.IGNORECASE)
    built = result_after(page, "Done")["option"]["attributes"]
    assert built == {"engine": "electric", "heater": "heat pump", "roof": "raised", "paint": "white"}
    page.reload()
    settled(page)
    expect(page.locator("h2")).to_have_text("Your build")
    assert not re.search("question", page.locator(".frame").inner_text(), re.IGNORECASE)


def test_done_gives_the_build_that_was_on_screen(shop, visit, tmp_path):
    page = begin(visit(shop.offer(van=van(tmp_path, CRITERIA))))
    press(page, "Configure")
    expect(page.locator(".build-bar strong")).to_contain_text("€30,500")
    assert stored(page)["recommendation"]["option"]["attributes"]["room"] == 1
    expect(page.locator(".sidebar .part-row .what")).to_have_text(["0"])
    assert result_after(page, "Done")["option"]["attributes"]["price"] == 30_500
    press(page, "Ask me questions")
    expect(page.locator("h2")).to_have_text(ENGLISH["questionTitle"])


def test_a_wish_steers_a_model_without_criteria_and_brings_no_question(shop, visit, tmp_path):
    page = visit(shop.offer(van=van(tmp_path)))
    require_part(page, "raised", "Nice to have")
    expect(page.locator(".part-group", has_text="Roof")).to_contain_text("raised")
    assert page.get_by_role("button", name="Ask me questions").count() == 0
    assert result_after(page, "Done")["option"]["attributes"]["roof"] == "raised"
