"""A committee on the web page."""

from pages import begin, check_screen, press, require
from playwright.sync_api import expect

import regretopt

MARKUP = "<img src=x onerror=alert(1)>"


def join(page, name):
    page.get_by_label("Your name").fill(name)
    press(page, "Join")


def rank(page):
    """Orders the four options as they are shown. The last needs no pick."""
    for action in ("Best (", "Next best (", "Next best ("):
        press(page, action)


def test_an_organiser_invites_members_and_sees_their_joint_result(shop, visit):
    first_screen = visit(shop.offer(headphones="example:headphones"))
    organiser = visit(first_screen.get_by_role("link", name="Deciding with others?").get_attribute("href"))
    organiser.get_by_label("What are you deciding?").fill("Headphones for the office")
    press(organiser, "Create")
    link = organiser.get_by_label("Share this link").input_value()

    ann = visit(link)
    join(ann, "Ann")
    own_link = ann.get_by_label("keep this link").input_value()
    rank(begin(ann, budget=150))
    ann.reload()
    expect(ann.get_by_text("Question 2")).to_be_visible()
    ann = visit(own_link)
    expect(ann.get_by_text("Question 2")).to_be_visible()
    assert ann.url == link

    press(ann, "Show my results")
    expect(ann.get_by_text("This is what suits you alone")).to_be_visible()
    expect(ann.get_by_role("link", name="Deciding with others?")).to_have_count(0)

    other = visit(link)
    join(other, "ann")
    expect(other.get_by_role("alert")).to_contain_text("already has this name")
    join(other, MARKUP)
    press(other, "No limit")
    press(other, "over-ear")
    organiser.route("**/decision", lambda route: route.fulfill(status=503, json={"code": "deciding"}))
    press(organiser, "Refresh")
    expect(organiser.get_by_role("status")).to_contain_text("being worked out")
    expect(organiser.locator(".member h3")).to_have_text(["Ann", MARKUP])
    organiser.unroute("**/decision")
    expect(organiser.get_by_text("The fairest choice so far")).to_be_visible()
    expect(organiser.locator(".member").first).to_contain_text("Answers: 1")
    decision = organiser.request.get(f"{shop.url}api/committees/{organiser.url.rpartition('/')[2]}/decision").json()
    expect(organiser.locator(".card h3")).to_have_text([decision["option"]["title"]])
    expect(organiser.locator(".member").first).to_contain_text("Gives up")
    expect(organiser.get_by_text(f"More answers from {decision['ask_next']}")).to_be_visible()
    check_screen(organiser, "committee-result")

    require(other, "Price", "200", how="at least")
    press(organiser, "Refresh")
    expect(organiser.get_by_role("listitem")).to_contain_text(["Ann requires Price at most €150", f"{MARKUP} requires"])
    press(organiser, "Remove Ann")
    organiser.get_by_role("dialog").get_by_role("button", name="Remove Ann").click()
    expect(organiser.locator(".member h3")).to_have_text([MARKUP])


def test_the_results_and_the_organisers_page_each_offer_a_report(shop, visit):
    def downloaded(page):
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the report").click()
        assert download.value.suggested_filename == "decision.html"
        return download.value.path()

    page = visit(shop.offer(headphones="example:headphones"))
    organiser = visit(page.get_by_role("link", name="Deciding with others?").get_attribute("href"))
    press(begin(page, budget=150), "I prefer this")
    press(page, "Show my results")
    assert 0 < regretopt.verify(downloaded(page)) <= 1

    organiser.get_by_label("What are you deciding?").fill(MARKUP)
    press(organiser, "Create")
    join(member := visit(organiser.get_by_label("Share this link").input_value()), "Ann")
    expect(member.get_by_label("keep this link")).to_be_visible()
    press(organiser, "Refresh")
    member.set_content(downloaded(organiser).read_text("utf-8"))
    expect(member.locator("h1")).to_have_text(f"Decision report: {MARKUP}")
