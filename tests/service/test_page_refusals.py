"""Every refusal reaches the customer as a sentence of the shop's wording, and never as the server's English."""

import ast
import json
import re

import pytest
from pages import interview_url, settled
from playwright.sync_api import expect

import regretopt
from regretopt.errors import InputError
from regretopt.explain.messages import ENGLISH
from regretopt.service.app import STATIC, create_app
from regretopt.service.errors import REASON_OF_CODE, ApiError
from regretopt.service.middleware import FRAMEWORK_CODES, STATUS_OF_CODE

PLACEHOLDER = re.compile(r"\{(\w+)\}")
CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстувшжыз")
TRANSLATED = {
    key: re.sub(r"(\{\w+\})|[A-Za-z]", lambda found: found[1] or found[0].lower().translate(CYRILLIC), text)
    for key, text in ENGLISH.items()
} | {"language": "ru"}
"""Every sentence without a Latin letter. The shop's data have none either, so any such letter on the page is a leak."""
EVERY_TEXT = """(root) => [...root.querySelectorAll("*")].flatMap((each) => [
    ...[...each.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE).map((node) => node.data),
    ...["aria-label", "aria-valuetext", "title", "placeholder", "alt"].map((name) => each.getAttribute(name) ?? ""),
])"""


def calls(*names):
    """Yields the package's calls of functions whose dotted names end in one of these."""
    for path in STATIC.parents[1].rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if any(name in source for name in names) else ():
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(names):
                yield node


def exact_reasons():
    """Each reason that the source gives, as its key and the names of its values."""
    found = calls("Reason.of", ".because")
    return [(ast.literal_eval(call.args[0]), {each.arg for each in call.keywords}) for call in found]


def test_every_refusal_has_a_sentence_and_fills_it():
    assert set(REASON_OF_CODE) == {*STATUS_OF_CODE, *FRAMEWORK_CODES.values()}
    codes = {call.args[0].value for call in calls("ApiError", "StaleStateError") if hasattr(call.args[0], "value")}
    assert codes <= set(REASON_OF_CODE)
    for key, names in [*exact_reasons(), *((key, set()) for key in REASON_OF_CODE.values())]:
        assert set(PLACEHOLDER.findall(ENGLISH[key])) == names, key
    with pytest.raises(KeyError):
        ApiError("new_code", "it has no sentence")


def tap(page, key):
    settled(page)
    page.get_by_role("button", name=TRANSLATED[key].partition("{")[0]).first.click()
    settled(page)


def leaks(page):
    return [text for text in page.locator(".frame").evaluate(EVERY_TEXT) if re.search("[A-Za-z{}]", text)]


@pytest.fixture
def page(shop, visit, tmp_path):
    """The first question of a shop that has translated everything, and for which price always counts."""
    rows = [f"Шатёр {size},{10 + size * size},{size}" for size in range(1, 13)]
    (tmp_path / "tents.csv").write_text("\n".join(["name,price,size", *rows]), "utf-8")
    (tmp_path / "tents.toml").write_text(
        'name = "Шатры"\n[catalog]\nfile = "tents.csv"\nid = "name"\n[weights]\nknown = ["price >= 0.2"]\n'
        '[criteria]\nprice = { prefer = "low", label = "Цена" }\nsize = { label = "Размер" }\n',
        "utf-8",
    )
    (tmp_path / "ru.json").write_text(json.dumps(TRANSLATED))
    page = visit(shop.offer({"wording": tmp_path / "ru.json"}, tents=tmp_path / "tents.toml"))
    tap(page, "budgetNone")
    return page


def test_saying_that_price_does_not_matter_against_a_known_line(page):
    page.locator("button.line.price").first.click()
    tap(page, "openerIgnore")
    cause = TRANSLATED["alwaysCounts"].format(name="Цена")
    expect(page.get_by_role("alert")).to_have_text(TRANSLATED["refused"].format(cause=cause))
    assert leaks(page) == []
    refused = page.request.post(f"{interview_url(page)}/enough", data={"name": "price", "value": 1000}).json()
    assert refused["reason"] == {"key": "alwaysCounts", "values": {"name": {"name": "price"}}}
    assert refused["detail"].startswith("no weights")


def test_real_refusals_show_no_english(page):
    address, alert = interview_url(page), page.get_by_role("alert")

    def add(value, strength):
        if not (form := page.locator(".requirement")).is_visible():
            page.get_by_text(TRANSLATED["requirementOpen"]).click()
        form.get_by_label(TRANSLATED["strength"]).select_option(label=TRANSLATED[strength])
        form.locator("input").fill(value)
        form.get_by_role("button").last.click()
        settled(page)

    for strength in ("strengthMust", "strengthNice"):
        add("1", strength)
        on_offer = TRANSLATED["impossibleRange"].format(name="Цена", low=11, high=154)
        expect(alert).to_have_text(f"{TRANSLATED['impossibleAtAll']} {on_offer}")
        assert leaks(page) == []
    page.request.post(f"{address}/requirements", data={"rule": "size >= 9"})
    add("20", "strengthMust")
    expect(alert).to_contain_text(TRANSLATED["obstacleRuleUndo"])
    assert leaks(page) == []
    page.request.delete(address)
    tap(page, "finish")
    expect(alert).to_have_text(TRANSLATED["gone"])
    assert leaks(page) == []


def refuse_each(page, replies):
    """Yields each reply's alert, once the reply has been given to an answer."""
    page.clock.install()
    current = {}
    page.route("**/answers", lambda route: route.fulfill(**current) if current else route.abort())
    for reply in replies:
        current = reply
        with page.expect_request("**/answers"):
            page.keyboard.press("s")
        page.clock.fast_forward(500)
        settled(page)
        assert leaks(page) == [], reply
        yield page.get_by_role("alert").inner_text()
        if page.get_by_text(TRANSLATED["budgetNone"]).count():
            tap(page, "budgetNone")
    page.unroute("**/answers")


def test_no_reason_of_the_server_shows_english_or_a_placeholder(page):
    def reply(code, key, names=()):
        status, reason = STATUS_OF_CODE.get(code, 413), {"key": key, "values": dict.fromkeys(names, 7)}
        body = {"code": code, "title": "English", "detail": "English", "retry": status >= 500, "reason": reason}
        return {"status": status, "json": body}

    replies = [reply(code, key) for code, key in REASON_OF_CODE.items()]
    replies += [reply("invalid", key, names) for key, names in dict(exact_reasons()).items()]
    replies.append(reply("invalid", "aKeyOfALaterRelease"))
    alerts = list(refuse_each(page, replies))
    assert all(alerts)
    assert TRANSLATED["failed"] in alerts[-1]


def test_a_gateway_or_no_network_means_try_again(page):
    cases = [
        ({"status": 429, "json": {"message": "Too Many Requests"}}, "busy"),
        ({"status": 429, "body": ""}, "busy"),
        ({"status": 502, "body": "<h1>Bad Gateway</h1>"}, "busy"),
        ({"status": 503, "json": {"code": 503, "detail": "No healthy upstream", "retry": False}}, "busy"),
        ({"status": 504, "body": "<h1>Gateway Timeout</h1>"}, "timedOut"),
        ({"status": 404, "json": {"detail": "No such route"}}, "unreachable"),
        ({"status": 200, "body": "<h1>Log in to this network</h1>"}, "unreachable"),
        (None, "unreachable"),
    ]
    for alert, (_, key) in zip(refuse_each(page, [reply for reply, _ in cases]), cases, strict=True):
        assert alert.split() == f"{TRANSLATED[key]} {TRANSLATED['retry']}".split()
    tap(page, "retry")
    assert len(page.request.get(interview_url(page)).json()["answers"]) == 1


def test_a_translation_cannot_have_a_placeholder_that_nothing_fills(tmp_path):
    (wording := tmp_path / "de.json").write_text(json.dumps({"questionNumber": "Frage {nummer}"}))
    with pytest.raises(
        InputError, match=r"questionNumber: unknown placeholder '\{nummer\}'; did you mean '\{number\}'"
    ):
        create_app({"h": regretopt.load("example:headphones")}, str(tmp_path / "h.db"), wording=wording)
