"""axe on every screen of the web page."""

from pages import check_screen, press, require
from playwright.sync_api import expect

PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 3"><path d="M0 3 2 0 4 3z" fill="teal"/></svg>'
TENTS = """name = "Tents"
[catalog]
file = "tents.csv"
id = "name"
image = "image"
link = "link"
show = ["poles"]
[criteria]
price = { prefer = "low", label = "Price", unit = "$", money = true }
mass = { prefer = "low", label = "Weight", unit = "kg" }
sleeps = { prefer = "ideal", label = "Sleeps" }
colour = { prefer = "any", label = "Colour" }
"""


def test_no_screen_has_a_violation(shop, visit, tmp_path):
    rows = [
        f"Ridge {n},{90 + 35 * n},{(45 - 3 * n) / 10},{1 + n % 4},{('green', 'red', 'sand')[n % 3]},{2 + n % 2},/t.svg,/t/{n}"
        for n in range(1, 9)
    ]
    (tmp_path / "tents.csv").write_text("\n".join(["name,price,mass,sleeps,colour,poles,image,link", *rows]))
    (tmp_path / "tents.toml").write_text(TENTS)
    page = visit(shop.offer(tents=tmp_path / "tents.toml", headphones="example:headphones"))
    page.route("**/t.svg", lambda route: route.fulfill(body=PICTURE, content_type="image/svg+xml"))
    check_screen(page, "problems")
    press(page, "Tents")
    page.get_by_label("At most").fill("350,50")
    press(page, "Start")
    check_screen(page, "budget")
    press(page, "$350.50")
    check_screen(page, "ideal")
    press(page, "2", exact=True)
    check_screen(page, "favourite")
    press(page, "green")
    press(page, "I prefer this")
    page.get_by_text("More details").first.click()
    expect(page.locator(".card details[open]")).to_have_count(2)
    require(page, "Weight", "2.1")
    expect(page.get_by_role("alert")).to_contain_text("Price at most $350.50")
    check_screen(page, "question")
    page.locator("button.line").nth(1).click()
    check_screen(page, "line")
    press(page, "Cancel")
    press(page, "Search")
    check_screen(page, "search")
    press(page, "What I said")
    check_screen(page, "said")
    press(page, "Change (Price")
    check_screen(page, "editor")
    press(page, "Cancel")
    press(page, "Change (Ridge")
    check_screen(page, "review")
    press(page, "Keep my answer")
    press(page, "Show my results")
    expect(page.locator(".winner").get_by_role("link", name="View product")).to_be_visible()
    page.get_by_text("How we worked it out").click()
    check_screen(page, "results")
    press(page, "Delete my answers")
    check_screen(page, "confirmation")
    press(page, "Cancel")
    press(page, "Why not this one?")
    check_screen(page, "why-not")
