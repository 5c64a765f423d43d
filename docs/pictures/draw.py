"""Draws the manual's pictures: `uv run --group docs python docs/pictures/draw.py [NAME...]`.

The screenshots need `chromium` on the PATH.
"""

import contextlib
import io
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import Page, sync_playwright

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
COMMAND = [sys.executable, "-m", "regretopt"]


def regret() -> None:
    """Draws the four options' utilities over the weight, before and after the answer."""
    options = {"A": (1.0, 0.0), "B": (0.7, 0.6), "C": (0.4, 0.9), "D": (0.0, 1.0)}
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = [("Before any answer", 0.0, "B", (0.25, 0.95)), ("After A is chosen over C", 0.6, "A", (0.3, 0.9))]
    w = np.linspace(0, 1, 301)
    lines = {name: battery * w + sound * (1 - w) for name, (battery, sound) in options.items()}
    best = np.max(list(lines.values()), axis=0)
    for axes, (title, least, chosen, label_at) in zip(figure.subplots(1, 2), panels, strict=True):
        possible = w >= least - 1e-9
        for name, line in lines.items():
            (drawn,) = axes.plot(w, line, linewidth=2.5 if name == chosen else 1.2)
            axes.text(1.02, line[-1], name, color=drawn.get_color(), va="center", weight="bold")
        axes.fill_between(w, lines[chosen], best, where=possible, color="gold", alpha=0.45, label="regret")
        if least:
            axes.axvspan(0, least, color="grey", alpha=0.2, label="weights ruled out")
        regrets = np.where(possible, best - lines[chosen], 0)
        worst = regrets.argmax()
        axes.vlines(w[worst], lines[chosen][worst], best[worst], color="black", linewidth=4, clip_on=False, zorder=5)
        axes.annotate(
            f"max regret of {chosen}: {regrets[worst]:.2g}",
            (w[worst], best[worst] - regrets[worst] / 2),
            label_at,
            arrowprops={"arrowstyle": "->"},
        )
        axes.set(title=title, xlabel="w, the weight of the battery", ylabel="utility", xlim=(0, 1), ylim=(0, 1.05))
        axes.legend(loc="lower center", frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, dpi=100)
    save("regret", picture.getvalue())


def model() -> None:
    """Runs the optimisation tutorial, and keeps the plot that it writes."""
    tutorial = (HERE.parent / "tutorials" / "model.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", tutorial, re.DOTALL)), {})
    save("model-plans", Path("plans.png").read_bytes())


def shop() -> None:
    """Photographs the first question, the results and a ranking of the shop tutorial."""
    table = ROOT / "instances" / "headphones.csv"
    subprocess.run([*COMMAND, "init", table, "--output", "shop.toml"], input="", check=True)
    # The customer cares about sound, battery and price, and prefers over-ear headphones.
    rows = pandas.read_csv(table, index_col="model")
    worth = 50 * rows["sound"] + rows["battery"] - 0.7 * rows["price"] + 60 * (rows["style"] == "over-ear")
    with served("shop.toml") as page:
        page.get_by_label("At most").fill("200")
        press(page, "Start")
        press(page, "over-ear")
        save("shop-question", page.screenshot(full_page=True))
        while buttons := page.get_by_role("button", name="I prefer this").all():
            chosen = max(buttons, key=lambda button: worth[button.get_attribute("aria-label").partition(": ")[2]])
            chosen.click()
            wait_for_reply(page)
        save("shop-results", page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": 860, "height": 712}))
        press(page, "Make sure")
        for is_last in (False, True):
            titles = page.locator(".card h3").all_inner_texts()
            page.keyboard.press(str(1 + worth[titles].argmax()))
            if not is_last:
                page.keyboard.press(str(1 + worth[titles].argmin()))
                wait_for_reply(page)
        save("shop-ranking", page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": 860, "height": 692}))


def configurator() -> None:
    """Photographs the Configure screen as it explains a part that cannot be had."""
    with served("example:camper") as page:
        for button in ("No limit", "Configure", "base", "compact", "drive", "all-wheel"):
            press(page, button)
        save("configurator", page.screenshot())


@contextlib.contextmanager
def served(instance: str) -> Iterator[Page]:
    """Serves an instance on a free loopback port, and opens its page."""
    command = [*COMMAND, "serve", instance, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            url = next(line for line in server.stderr if line.startswith("Serving")).split()[-1]
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 860, "height": 680})
            page.goto(url)
            yield page
        finally:
            server.terminate()


def press(page: Page, name: str) -> None:
    """Presses the first button whose text begins so, and waits for the reply to be drawn."""
    page.get_by_role("button").filter(has_text=re.compile(f"^{name}", re.IGNORECASE)).first.press("Enter")
    wait_for_reply(page)


def wait_for_reply(page: Page) -> None:
    page.wait_for_timeout(700)  # lets the request start
    page.locator(".screen[aria-busy=false]").wait_for()


def save(name: str, png: bytes) -> None:
    """Writes a picture with a small palette, which keeps the file small."""
    picture = Image.open(io.BytesIO(png)).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    picture.save(HERE / f"{name}.png", optimize=True)


if __name__ == "__main__":
    pictures = {draw.__name__: draw for draw in (regret, model, shop, configurator)}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for wanted in sys.argv[1:] or pictures:
            pictures[wanted]()
