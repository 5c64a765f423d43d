"""The web page when something goes wrong between it and the server."""

import pytest
from pages import begin, interview_url, lose_reply, press, prices, settled, stored, titles
from playwright.sync_api import expect


def choices(page):
    return [answer["choice"] for answer in stored(page)["answers"]]


def test_two_taps_are_one_answer(headphones):
    page = begin(headphones)
    # Time stands still but for the 200 ms, and the next question is there before the second tap.
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.get_by_role("button", name="I prefer this").first.click()
    expect(page.get_by_text("Question 2")).to_be_visible()
    page.clock.run_for(200)
    page.get_by_role("button", name="I prefer this").first.click(force=True)
    page.keyboard.press("1")
    page.clock.resume()
    settled(page)
    assert choices(page) == [0]


def test_a_lost_reply_is_retried_and_counts_once(headphones):
    page, started = headphones, []
    page.on(
        "request", lambda sent: sent.url.endswith("/interviews") and started.append(sent.headers["idempotency-key"])
    )
    lose_reply(page, "**/interviews")
    press(page, "No limit")
    press(page, "Try again")
    assert len(started) == 2
    assert started[0] == started[1]
    begin(page)
    for _ in range(3):
        press(page, "I prefer this")
    for again, left in (("Try again", 2), ("Undo", 1)):
        lose_reply(page, "**/undo")
        press(page, "Undo")
        expect(page.get_by_role("alert")).to_contain_text("The connection failed")
        press(page, again)
        assert len(choices(page)) == left
        expect(page.locator(".news")).to_contain_text(f"Undone: {titles(page)[0]}")
    press(page, "What I said")
    address = interview_url(page)
    lose_reply(page, address, "DELETE")
    press(page, "Delete my answers")
    press(page, "Yes, delete them")
    press(page, "Try again")
    expect(page.locator(".news")).to_have_text("Your answers have been deleted.")
    expect(page.get_by_role("alert")).to_be_empty()
    assert page.request.get(address).status == 404


def test_the_answer_that_stands_is_told_and_no_tab_undoes_another(headphones, visit):
    page = begin(headphones)

    def take_the_other_card():
        first = titles(page)[0]
        page.keyboard.press("2")
        expect(page.get_by_role("alert")).to_contain_text(f"that answer stands: {first}")
        settled(page)

    lose_reply(page, "**/answers")
    press(page, "I prefer this")
    take_the_other_card()
    other_tab = visit(page.url)
    press(other_tab, "I prefer this")
    take_the_other_card()
    assert choices(page) == [0, 0]
    press(page, "Change my answer")
    page.keyboard.press("2")
    settled(page)
    press(other_tab, "Undo")
    expect(other_tab.get_by_role("alert")).to_contain_text("that was not applied")
    assert choices(page) == [0, 1]


def test_results_that_fail_after_the_last_answer_can_be_tried_again(headphones):
    page = begin(headphones, budget=35)
    busy = {"status": 503, "body": "<h1>Service Unavailable</h1>"}
    page.route("**/recommendation?*", lambda route: route.fulfill(**busy), times=1)
    sent = 0
    while not page.get_by_role("alert").inner_text():
        page.keyboard.press(str(prices(page).index(25) + 1))
        sent += 1
        settled(page)
    expect(page.get_by_role("alert")).to_contain_text("We are busy")
    press(page, "Try again")
    expect(page.locator(".winner h3").first).to_have_text("Hazel Bud")
    assert len(choices(page)) == sent


def test_a_server_that_hangs_gets_a_message(headphones):
    page = begin(headphones)
    page.clock.install()
    page.route("**/answers", lambda route: None)
    with page.expect_request("**/answers"):
        page.keyboard.press("1")
    page.clock.run_for(15_000)
    expect(page.get_by_role("alert")).to_contain_text("We have had no reply")
    page.unroute("**/answers")
    press(page, "Try again")
    assert choices(page) == [0]


def test_an_interview_that_was_deleted_makes_way_for_a_new_one(headphones):
    page = begin(headphones)
    page.request.delete(interview_url(page))
    press(page, "I prefer this")
    expect(page.get_by_role("alert")).to_have_text("That interview no longer exists, so here is a new one.")
    assert stored(begin(page))["question"]["id"] == "q1"


@pytest.fixture
def embed(shop, visit):
    """Opens a shop's own page with this markup."""

    def embed(markup):
        url = shop.offer(headphones="example:headphones")
        page = visit(f"{url}health")
        body = f'<!doctype html><script type="module" src="{url}static/regretopt.js"></script>{markup}'
        page.route("**/shop.html", lambda route: route.fulfill(body=body, content_type="text/html"))
        page.goto(f"{url}shop.html")
        return page

    return embed


def test_a_wrong_attribute_is_named(embed):
    faults = {'problem="hedphones"': "hedphones", 'problem="headphones" k="8"': 'k="8"', 'context="{age"': "context"}
    page = embed("".join(f"<regretopt-interview {each}></regretopt-interview>" for each in faults))
    for element, cause in zip(page.locator("regretopt-interview").all(), faults.values(), strict=True):
        settled(element)
        if cause != "hedphones":
            press(element, "No limit")
        expect(element.get_by_role("alert")).to_contain_text("not set up correctly")
        expect(element.get_by_role("alert")).to_contain_text(cause)
        expect(element.get_by_role("button", name="Try again")).to_have_count(0)


def test_two_elements_for_one_problem_each_resume(embed):
    page = embed('<regretopt-interview problem="headphones"></regretopt-interview>' * 2)
    first, second = page.locator("regretopt-interview").all()
    press(begin(first, budget=100), "I prefer this")
    begin(second, budget=300)
    page.reload()
    for element, question, budget in ((first, 2, 100), (second, 1, 300)):
        expect(element.get_by_text(f"Question {question}")).to_be_visible()
        expect(element.locator(".removable button")).to_have_text([f"Price at most €{budget}"])


def test_an_open_tab_follows_a_change_of_catalog(shop, visit, tmp_path):
    def offer(rows):
        lines = [f"{name},{price},{size}" for name, (price, size) in rows.items()]
        (tmp_path / "tents.csv").write_text("\n".join(["name,price,size", *lines]))
        return shop.offer(tents=tmp_path / "tents.toml")

    (tmp_path / "tents.toml").write_text(
        '[catalog]\nfile = "tents.csv"\nid = "name"\n[criteria]\nprice = { prefer = "low" }\nsize = {}\n'
    )
    rows = {f"Tent {size}": (10 + size * size, size) for size in range(1, 13)}
    page = begin(visit(offer(rows)))
    answered = titles(page)
    press(page, "I prefer this")
    removed = {answered[1], *titles(page)}
    press(page, "Show my results")
    rows = {name: (price + 1, size) for name, (price, size) in rows.items() if name not in removed}
    offer(rows)
    press(page, "Back to the questions")
    assert prices(page) == [rows[name][0] for name in titles(page)]
    press(page, "What I said")
    expect(page.get_by_text("no longer on offer")).to_contain_text(answered[1])
    press(page, "Change")
    expect(page.locator(".card", has_text="No longer on offer")).to_have_count(2)
