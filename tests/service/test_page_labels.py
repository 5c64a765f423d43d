"""What the page calls builds, currencies and the shop's range, and whether long words fit a phone."""

import json
import re

import small_pc
from pages import PHONE, begin, press, require, settled, stored, titles
from playwright.sync_api import expect


def catalog(folder, label="Price"):
    (folder / "cars.csv").write_text("name,price,year\nA,21000,2019\nB,38500,2022\nC,52000,2024\n")
    (folder / "cars.toml").write_text(
        '[catalog]\nfile = "cars.csv"\nid = "name"\n[criteria]\n'
        f'price = {{ label = "{label}", prefer = "low", unit = "EUR", money = true, range = [0, 90000] }}\nyear = {{}}\n'
    )
    return folder / "cars.toml"


def test_builds_are_named_by_their_main_parts(shop, visit, tmp_path):
    page = begin(visit(shop.offer(pc=small_pc.write(tmp_path))), 1000)
    press(page, "Show my results")
    has = stored(page)["recommendation"]["option"]["attributes"]
    main = [next(part for part in group if has[part]) for group in small_pc.ALTERNATIVES[1::-1]]
    assert titles(page)[0].startswith(" · ".join(main))
    assert len(set(titles(page))) == 3
    assert not re.search(r"Option \d", page.locator(".screen").inner_text())


def test_a_refusal_gives_the_range_on_offer_in_the_currency_of_the_budget_field(shop, visit, tmp_path):
    page = visit(shop.offer(cars=catalog(tmp_path)))
    expect(page.locator("label.amount")).to_have_text("At most€")
    begin(page)
    for strength in ("/requirements", "/wishes"):
        if strength == "/wishes":
            page.locator(".requirement select").last.select_option(strength)
        require(page, "Price", "500")
        expect(page.get_by_role("alert")).to_contain_text("not applied. Price runs from €21,000 to €52,000.")


def test_the_organiser_sees_a_changed_problem_without_reloading(shop, visit, tmp_path):
    url = shop.offer(cars=catalog(tmp_path))
    http = visit(f"{url}health").request
    created = http.post(f"{url}api/committees", data={"problem": "cars", "title": "Fleet"}).json()
    http.post(f"{url}api/invitations/{created['invitation']}/members", data={"name": "Ann"})
    page = visit(f"{url}committee#organise/{created['id']}")
    expect(page.locator("h1")).to_have_text("cars")
    expect(page.locator(".card .price .name")).to_have_text("Price")
    source = catalog(tmp_path, "List price")
    source.write_text(f'name = "Vans"\n{source.read_text()}')
    shop.offer(cars=source)
    expect(page.locator("h1")).to_have_text("Vans")
    expect(page.locator(".card .price .name")).to_have_text("List price")


def test_long_translations_fit_a_phone(shop, visit, tmp_path):
    words = {"buildDone": "Abschließen", "buildAsk": "Entscheidungsfragen beantworten", "undo": "Zurücknehmen"}
    words |= {"strengthMust": "Unbedingt erforderlich", "atMost": "höchstens so viel wie"}
    (tmp_path / "de.json").write_text(json.dumps(words))
    page = visit(shop.offer({"wording": tmp_path / "de.json"}, pc=small_pc.write(tmp_path)), viewport=PHONE)
    press(begin(page), "Configure")
    page.get_by_text("Add a must-have or a wish").click()
    settled(page)
    shortfall = """(control) => {
        const width = control.offsetWidth;
        Object.assign(control.style, { flex: "none", width: "max-content", maxWidth: "none" });
        const needed = control.offsetWidth;
        control.removeAttribute("style");
        return Math.max(needed - width, 0);
    }"""
    controls = page.locator(".requirement select, .build-bar .row button").all()
    assert [control.evaluate(shortfall) for control in controls] == [0] * 6
