"""Drives the web page. Set REGRETOPT_SCREENSHOTS to a folder to keep a picture of each screen that is checked."""

import os
import re
import socket
import threading
import time

import uvicorn
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

import regretopt
from regretopt.service.app import create_app

expect.set_options(timeout=20_000)

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1120, "height": 760}


class Shop:
    """The service on a loopback port, under a path prefix. `offer` is as good as a restart with other instances."""

    def __init__(self, folder):
        self._database, self._mount = str(folder / "shop.db"), Mount("/finder", Starlette())
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/finder/"
        self._server = uvicorn.Server(uvicorn.Config(Starlette(routes=[self._mount]), log_config=None))
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def offer(self, settings=None, **sources):
        problems = {name: regretopt.load(source) for name, source in sources.items()}
        self._mount.app = create_app(problems, self._database, **(settings or {}))
        return self.url

    def close(self):
        self._server.should_exit = True
        self._thread.join()


def lose_reply(page, pattern, method="POST"):
    """The next such request reaches the server, and its reply never comes back."""

    def lose(route):
        if route.request.method != method or lost:
            return route.fallback()
        lost.append(route.fetch())
        route.abort()

    lost = []
    page.route(pattern, lose)


def settled(page):
    """`page` may be one element of a page too."""
    screen = page.locator(".screen[aria-busy=false]").first
    for _ in range(40):  # `wait_for` soon looks only twice a second, which nearly doubles the time of a step
        if screen.is_visible():
            return
        time.sleep(0.05)
    screen.wait_for()


def press(page, name, **matching):
    settled(page)
    page.get_by_role("button", name=name, **matching).first.click()
    settled(page)


def titles(page):
    return page.locator(".card h3").all_inner_texts()


def prices(page):
    return [float(re.sub(r"[^\d.]", "", text)) for text in page.locator(".card .price .value").all_inner_texts()]


def begin(page, budget=None):
    """Goes through the opening to the first question, and skips all but the budget."""
    settled(page)
    if budget is not None:
        page.get_by_label("At most").fill(str(budget))
        press(page, "Start")
    elif page.get_by_text("No limit").count():
        press(page, "No limit")
    while page.get_by_text("Not sure, skip").count():
        press(page, "Not sure, skip")
    return page


def require(page, what, value, how=None):
    settled(page)
    if not page.get_by_label("What", exact=True).is_visible():
        page.get_by_text("Add a must-have or a wish").click()
    page.get_by_label("What", exact=True).select_option(label=what)
    if how:
        page.get_by_label("Condition").select_option(label=how)
    if value is not None:
        field = page.get_by_label("Value", exact=True)
        field.fill(value) if field.get_attribute("inputmode") else field.select_option(label=value)
    press(page, "Add", exact=True)


def require_part(page, words, choice="Must have"):
    """Searches the must-have form for a part, and chooses from the menu of the first match."""
    settled(page)
    if not page.get_by_label("Or find a part").is_visible():
        page.get_by_text("Add a must-have or a wish").click()
    page.get_by_label("Or find a part").fill(words)
    page.locator(".part-finder .matches button").first.click()
    page.get_by_role("dialog").get_by_role("button", name=choice).click()
    settled(page)


def interview_url(page):
    address, _, fragment = page.url.partition("#")
    return f"{address.partition('?')[0]}api/interviews/{fragment.partition('/')[0]}"


def stored(page):
    """The state that the server has, whatever the page shows."""
    return page.request.get(interview_url(page)).json()


def check_screen(page, name):
    """axe finds nothing and nothing overflows, light and dark, on a phone and a desktop."""
    settled(page)
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"{Axe().axe_script}; null")
    size = page.viewport_size
    for device, viewport in (("phone", PHONE), ("desktop", DESKTOP)):
        page.set_viewport_size(viewport)
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            # Only colours differ in the dark.
            options = {"resultTypes": ["violations"], "preload": False} | (
                {"runOnly": ["color-contrast", "link-in-text-block"]} if scheme == "dark" else {}
            )
            found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
            assert [(each["id"], each["nodes"][0]["html"]) for each in found] == [], (name, device, scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], (name, device)
        if folder := os.environ.get("REGRETOPT_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{device}.png", full_page=True)
    page.set_viewport_size(size)
