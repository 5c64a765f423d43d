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

import regretopt

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
HEADPHONES = ROOT / "instances" / "headphones.csv"
COMMAND = [sys.executable, "-m", "regretopt"]


def worth(headphones):
    """The utility of a customer who cares about sound, battery and price, and prefers over-ear headphones."""
    style = 60 * (headphones["style"] == "over-ear")
    return 50 * headphones["sound"] + headphones["battery"] - 0.7 * headphones["price"] + style


WORTHS = worth(pandas.read_csv(HEADPHONES, index_col="model"))


def overview() -> None:
    """Draws the README's picture: a question, the bound of one interview by rankings, and a result."""
    with served("example:headphones", width=400) as page:
        question = answer_all(page)
        result = page.screenshot()
    interview = regretopt.Interview(regretopt.load("example:headphones"), k=4, tolerance=0.03)
    interview.require("price <= 200")
    interview.wish("style == 'over-ear'")
    bounds = [interview.recommend().max_regret]
    while asked := interview.ask():
        interview.tell(asked, np.argsort([-worth(option.attributes) for option in asked.options]).tolist())
        bounds.append(interview.recommend().max_regret)

    figure = Figure(figsize=(12, 5.6), layout="constrained")
    left, middle, right = figure.subplots(1, 3, width_ratios=[1, 1.3, 1])
    for axes, png, title in ((left, question, "1. It shows a few options"), (right, result, "3. It recommends one")):
        axes.imshow(Image.open(io.BytesIO(png)), interpolation="lanczos")
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_color("lightgrey")
        axes.set_title(title, fontsize=15, weight="bold")
    middle.fill_between(range(len(bounds)), bounds, color="#1f5fd0", alpha=0.15)
    middle.plot(bounds, "o-", color="#1f5fd0", linewidth=2.5, clip_on=False)
    middle.annotate(f"at most {bounds[-1]:.1%}", (len(bounds) - 1, bounds[-1] + 0.11), ha="right", fontsize=13)
    middle.set_title("2. Answers close a proven bound", fontsize=15, weight="bold")
    middle.set_xlabel("sets of four ranked", fontsize=12)
    middle.set_ylabel("the most that the person could lose", fontsize=12)
    middle.set(xticks=range(len(bounds)), xlim=(0, len(bounds) - 1), ylim=(0, None))
    middle.yaxis.set_major_formatter("{x:.0%}")
    middle.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, dpi=130)
    save("overview", picture.getvalue())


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
    subprocess.run([*COMMAND, "init", HEADPHONES, "--output", "shop.toml"], input="", check=True)
    with served("shop.toml") as page:
        save("shop-question", answer_all(page))
        save("shop-results", page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": 860, "height": 745}))
        page.set_viewport_size({"width": 860, "height": 800})  # or the buttons, which stay in view, would cover a row
        press(page, "Make sure")
        for is_last in (False, True):
            titles = page.locator(".card h3").all_inner_texts()
            page.keyboard.press(str(1 + WORTHS[titles].argmax()))
            if not is_last:
                page.keyboard.press(str(1 + WORTHS[titles].argmin()))
                wait_for_reply(page)
        save("shop-ranking", page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": 860, "height": 740}))


def configurator() -> None:
    """Photographs the Configure screen as it explains a part that cannot be had."""
    with served("example:camper") as page:
        for button in ("No limit", "Configure", "base", "compact", "drive", "all-wheel"):
            press(page, button)
        save("configurator", page.screenshot())


@contextlib.contextmanager
def served(instance: str, width: int = 860) -> Iterator[Page]:
    """Serves an instance on a free loopback port, and opens its page."""
    command = [*COMMAND, "serve", instance, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            url = next(line for line in server.stderr if line.startswith("Serving")).split()[-1]
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": width, "height": 680})
            page.goto(url)
            wait_for_reply(page)
            yield page
        finally:
            server.terminate()


def answer_all(page: Page) -> bytes:
    """Answers the page's questions on headphones, and returns a picture of the first pair."""
    page.get_by_label("At most").fill("200")
    press(page, "Start")
    press(page, "over-ear")
    first = page.screenshot()
    while buttons := page.get_by_role("button", name="I prefer this").all():
        max(buttons, key=lambda button: WORTHS[button.get_attribute("aria-label").partition(": ")[2]]).click()
        wait_for_reply(page)
    return first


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
    pictures = {draw.__name__: draw for draw in (overview, regret, model, shop, configurator)}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for wanted in sys.argv[1:] or pictures:
            pictures[wanted]()
