"""A committee on the web page, from the organiser's side and the members'."""

import pytest
from pages import begin, check_screen, press, require, settled
from playwright.sync_api import expect

import regretopt

MARKUP = "<img src=x onerror=alert(1)>"


class Office:
    """A committee on headphones. What a test is not about is done over HTTP, which is quicker."""

    def __init__(self, url, visit):
        self.url, self.visit = url, visit
        self.http = visit(f"{url}health").request
        created = self.post("committees", problem="headphones", title="For the office")
        self.id, self.invitation = created["id"], created["invitation"]
        self.link = f"{url}committee#join/{self.invitation}"

    def post(self, path, **body):
        reply = self.http.post(f"{self.url}api/{path}", data=body)
        assert reply.ok, reply.text()
        return reply.json()

    def get(self, path):
        return self.http.get(f"{self.url}api/{path}").json()

    def add(self, name):
        return self.post(f"invitations/{self.invitation}/members", name=name)

    def answer(self, state, choice):
        return self.post(f"interviews/{state['id']}/answers", question=state["question"]["id"], choice=choice)

    def page_of(self, state):
        return self.visit(f"{self.url}committee#member/{self.invitation}/{state['id']}")

    def organiser(self):
        return self.visit(f"{self.url}committee#organise/{self.id}")


@pytest.fixture
def office(shop, visit):
    return Office(shop.offer(headphones="example:headphones"), visit)


def join(page, name):
    page.get_by_label("Your name").fill(name)
    press(page, "Join", exact=True)


def rank(page):
    """Orders the four options as they are shown. The last needs no pick."""
    for action in ("Best (", "Next best (", "Next best ("):
        press(page, action)


def refreshed(page):
    """Returns to the tab, which saves waiting for its timer."""
    settled(page)
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    return page


def copied(page, label):
    page.context.grant_permissions(["clipboard-read"])
    settled(page)
    page.locator(".copyable", has_text=label).get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_three_members_finish_and_all_see_one_choice_and_what_it_costs(office):
    tastes = {"Ann": lambda row: -row["price"], "Bo": lambda row: row["sound"], MARKUP: lambda row: row["battery"]}
    states = {name: office.add(name) for name in tastes}
    for turn in range(10):
        for name, taste in tastes.items():
            options = states[name]["question"]["options"]
            if (turn, name) != (9, "Ann"):
                order = sorted(range(4), key=lambda at: -taste(options[at]["attributes"]))
                states[name] = office.answer(states[name], order)
    ann = office.page_of(states["Ann"])
    expect(ann.get_by_text("Question 10 of 10")).to_be_visible()
    rank(ann)
    expect(ann.get_by_text("has finished: 3 of 3")).to_be_visible()
    expect(ann.get_by_text("What it means for you")).to_be_visible()

    organiser, decision = office.organiser(), office.get(f"committees/{office.id}/decision")
    for page in (ann, organiser):
        expect(page.locator(".card h3")).to_have_text([decision["option"]["title"]])
        expect(page.locator(".screen")).not_to_contain_text("more than 100%")
    expect(organiser.locator(".member h3")).to_have_text(list(tastes))
    for at, member in enumerate(decision["members"]):
        for change in member["gives_up"]:
            expect(organiser.locator(".member").nth(at)).to_contain_text(change["line"]["label"])
    assert sum(bool(member["gives_up"]) for member in decision["members"]) >= 2
    check_screen(organiser, "committee-result")
    check_screen(ann, "committee-joint-choice")


def test_a_bound_that_says_nothing_is_not_stated_and_skipped_favourites_are_asked_again(shop, visit, tmp_path):
    # Whichever brand is chosen, another may be all that matters.
    (tmp_path / "brands.csv").write_text("name,brand,price\nA,Ash,10\nB,Box,20\nC,Cork,30\nD,Date,40\nE,Elm,50\n")
    (tmp_path / "brands.toml").write_text(
        '[catalog]\nfile = "brands.csv"\nid = "name"\n[criteria]\nprice = { prefer = "low" }\nbrand = { prefer = "any" }\n'
    )
    office = Office(shop.offer(headphones=tmp_path / "brands.toml"), visit)
    ann, organiser = office.page_of(office.add("Ann")), office.organiser()
    expect(organiser.get_by_text("no limit is proven yet")).to_be_visible()
    expect(organiser.get_by_text("Proven at most")).to_have_count(0)
    press(ann, "Joint choice")
    press(ann, "do you have a favourite?")
    press(ann, "It does not matter to me")
    assert office.get(f"committees/{office.id}")["members"][0]["statements"] == 1


def test_the_two_whose_must_haves_clash_see_it_and_either_can_drop_theirs(office):
    ann, bo, cy = map(office.add, ("Annika", "Bogdan", "Cy"))
    office.post(f"interviews/{ann['id']}/requirements", rule="price <= 150")
    ann, bo, cy, organiser = *map(office.page_of, (ann, bo, cy)), office.organiser()
    require(bo, "Price", "200", how="at least")
    cheap, dear = "Price at most €150", "Price at least €200"
    expect(bo.locator(".clash li")).to_contain_text([f"You require {dear}", f"Another member requires {cheap}"])
    expect(refreshed(ann).locator(".clash li")).to_contain_text([f"You require {cheap}", f"member requires {dear}"])
    expect(refreshed(organiser).locator(".clash li")).to_contain_text([f"Annika requires {cheap}", "Bogdan requires"])
    press(cy, "Joint choice")
    expect(cy.get_by_text("what some other members require")).to_be_visible()
    expect(cy.locator(".clash")).to_have_count(0)
    check_screen(ann, "committee-clash")

    press(ann, "Drop mine")
    for page in (ann, bo, organiser):
        expect(refreshed(page).locator(".clash")).to_have_count(0)
    expect(refreshed(cy).locator(".card")).to_have_count(1)


def test_a_clashing_answer_has_the_number_that_its_member_sees(office):
    ann, bo = office.add("Ann"), office.add("Bo")
    office.answer(ann, "skip")
    ann = office.get(f"interviews/{ann['id']}")
    question = ann["question"]
    office.answer(ann, "none")
    office.http.delete(f"{office.url}api/interviews/{ann['id']}/statements?kind=answer&about=q1")
    row = question["options"][0]["attributes"]
    rule = " and ".join(f"{name} == {row[name]}" for name in ("price", "sound", "battery"))
    office.post(f"interviews/{bo['id']}/requirements", rule=rule)
    assert question["id"] == "q2"
    organiser, page = office.organiser(), office.page_of(ann)
    expect(organiser.get_by_text("Ann ruled out the options of question 1")).to_be_visible()
    expect(page.get_by_text("You ruled out the options of question 1")).to_be_visible()
    expect(page.locator(".clash")).to_contain_text("Another member requires Price is")
    press(page, "Drop mine")
    expect(page.locator(".clash")).to_have_count(0)


def test_members_are_told_when_they_are_removed_or_the_committee_is_deleted(office):
    ann, bo = (office.page_of(office.add(name)) for name in ("Ann", "Bo"))
    organiser = office.organiser()
    press(ann, "Show my results")
    expect(ann.get_by_text("This is what suits you alone")).to_be_visible()
    expect(ann.get_by_role("link", name="Deciding with others?")).to_have_count(0)

    def confirm(label):
        press(organiser, label)
        organiser.get_by_role("dialog").get_by_role("button", name=label).click()

    confirm("Remove Ann")
    expect(organiser.locator(".member h3")).to_have_text(["Bo"])
    expect(refreshed(ann).get_by_text("You have been removed")).to_be_visible()
    expect(ann.get_by_text("Joint choice")).to_have_count(0)
    press(ann, "Join again")
    expect(ann.get_by_label("Your name")).to_be_visible()

    confirm("Delete this committee")
    expect(organiser.get_by_text("does not lead to a committee")).to_be_visible()
    expect(refreshed(bo).get_by_text("This committee has been deleted")).to_be_visible()
    bo.reload()
    expect(bo.get_by_text("This committee has been deleted")).to_be_visible()


def test_copied_links_lead_back_and_reach_no_referer(office, visit):
    organiser = office.organiser()
    assert copied(organiser, "Share this link") == office.link
    back = visit(copied(organiser, "your only way back"))
    expect(back.get_by_role("heading", name="For the office")).to_be_visible()

    ann, requests = visit(office.link), []
    ann.on("request", lambda request: requests.append(request))
    join(ann, "Ann")
    own = copied(ann, "keep this link")
    secret = own.rpartition("/")[2]
    begin(ann, budget=150)
    press(ann, "Skip")
    assert secret not in ann.url
    press(ann, "You: Ann")
    expect(ann.get_by_role("dialog").get_by_label("keep this link")).to_have_value(own)
    assert [each.url for each in requests if each.all_headers().get("referer")] == []
    ann.reload()
    for page in (ann, visit(own)):
        expect(page.get_by_text("Question 2 of 10")).to_be_visible()
    expect(visit(ann.url).get_by_label("Your name")).to_be_visible()


def test_two_people_share_a_browser(office, visit):
    page = visit(office.link)
    page.get_by_label("Remember me").check()
    join(page, "Ann")
    press(begin(page), "Skip")

    page.goto(office.link)
    join(page, "ann")
    expect(page.get_by_role("alert")).to_contain_text("already has this name")
    join(page, "Bo")
    expect(begin(page).get_by_text("Question 1 of 10")).to_be_visible()
    press(page, "Show my results")
    press(page, "Start again")
    press(page, "Yes, start again")
    assert [(each["name"], each["answers"]) for each in office.get(f"committees/{office.id}")["members"]] == [
        ("Ann", 1)
    ]

    later = page.context.new_page()
    later.goto(office.link)
    expect(later.get_by_role("button", name="Continue as")).to_have_text(["Continue as Ann"])
    press(later, "Continue as Ann")
    expect(later.get_by_text("Question 2 of 10")).to_be_visible()


def test_the_organisers_page_refreshes_itself_and_leaves_an_open_dialog_alone(office):
    ann, organiser = office.add("Ann"), office.organiser()
    expect(organiser.locator(".card")).to_have_count(1)
    press(organiser, "Remove Ann")
    deciding = {"code": "deciding", "retry": True, "reason": {"key": "committeeDeciding"}}
    organiser.route("**/decision", lambda route: route.fulfill(status=503, json=deciding), times=1)
    office.answer(ann, 0)
    with organiser.expect_response(lambda reply: reply.status == 503):
        expect(organiser.locator(".member")).to_contain_text("Answers: 1 of 10")
    with organiser.expect_response(lambda reply: reply.url.endswith("/decision") and reply.ok):
        refreshed(organiser)
    expect(organiser.get_by_role("dialog")).to_be_visible()

    organiser.route("**/api/**", lambda route: route.abort())
    expect(refreshed(organiser).get_by_text("may be out of date")).to_be_visible()
    organiser.unroute("**/api/**")
    expect(refreshed(organiser).get_by_text("may be out of date")).to_have_count(0)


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
    expect(refreshed(organiser).get_by_text("the report leaves out the certificate")).to_be_visible()
    member.set_content(downloaded(organiser).read_text("utf-8"))
    expect(member.locator("h1")).to_have_text(f"Decision report: {MARKUP}")


def test_no_favourite_is_put_down_to_a_member_who_has_not_answered(office):
    ann = office.page_of(office.add("Ann"))
    office.answer(office.add("Bo"), [0, 1, 2, 3])
    members = office.organiser().locator(".member")
    expect(members.last).to_contain_text("Would choose alone")
    expect(members.first).to_contain_text("too early to say")
    press(begin(ann), "Joint choice")
    expect(ann.get_by_text("too early to say")).to_be_visible()
    expect(ann.get_by_text("Would choose alone")).to_have_count(0)
