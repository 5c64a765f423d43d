// Options side by side as products: picture, name, price, the criteria, and details on demand.

import { disclosure, html } from "./dom.js";
import { modelCardBody } from "./models.js";
import { criterionOf, isPrice } from "./problem.js";

export function picture(option) {
  const onerror = (event) => event.target.remove();
  return option.image && html("img", { src: option.image, alt: "", referrerpolicy: "no-referrer", onerror });
}

// With `onLine`, a line is a button by which the person says something about it.
function lineOf(app, { options }, line, at, onLine) {
  const { words, problem } = app;
  const isBest = line.best.includes(at);
  const isAmount = isPrice(problem, line.name) && typeof line.values[at] === "number";
  const kinds = ["line", isAmount && "price", isBest && "best", !line.differs && options.length > 1 && "same"];
  const canSpeak = onLine && line.values[at] != null;
  const behaviour = canSpeak ? { type: "button", "aria-haspopup": "dialog", onclick: () => onLine(line, at) } : {};
  return html(
    canSpeak ? "button" : "div",
    { class: kinds.filter(Boolean).join(" "), ...behaviour },
    html("span", { class: isAmount ? "name unseen" : "name" }, line.label),
    html("span", { class: "value" }, isAmount ? words.price(line.values[at]) : words.cell(line, at)),
    isBest && html("span", { class: "unseen" }, words.say("better")),
  );
}

function details(app, lines, draw) {
  const entry = (line, place) => [
    line.group && line.group !== lines[place - 1]?.group && html("h4", {}, line.group),
    draw(line),
  ];
  return lines.length > 0 && disclosure(app.words.say("moreDetails"), lines.map(entry));
}

// `badge`, `note` and `action` each give a card's content from its place. `whole` is for what may be ordered.
export function cards(app, comparison, { badge, note, action, onLine, marked, whole = false, only } = {}) {
  const { words, problem } = app;
  const { options, lines } = comparison;
  const prices = lines.filter((line) => isPrice(problem, line.name));
  const criteria = lines.filter((line) => criterionOf(problem, line.name) && !prices.includes(line));
  const others = lines.filter((line) => !criterionOf(problem, line.name));

  function card(at) {
    const option = options[at];
    const name = words.title(option, at);
    const draw = (line) => lineOf(app, comparison, line, at, option.gone ? null : onLine);
    const link = { href: option.link, target: "_blank", rel: "noopener noreferrer", class: "shop" };
    const parts = [
      html(
        "div",
        { class: "head" },
        badge?.(at) && html("p", { class: "badge" }, badge(at)),
        option.gone && html("p", { class: "badge gone" }, words.say("optionGone")),
        picture(option),
        html("h3", {}, name),
        note?.(at),
      ),
      ...[...prices, ...criteria].map(draw),
      html("div", { class: "body" }, modelCardBody(app, comparison, at, { whole }) ?? details(app, others, draw)),
      html("div", { class: "link" }, option.link && !option.gone && html("a", link, words.say("details"))),
      html("div", { class: "foot" }, action?.(at, name)),
    ];
    const style = { gridRow: `span ${parts.length}` };
    return html("article", { class: `card panel ${at === marked ? "first" : ""}`, style }, parts);
  }

  const grid = html("div", { class: "cards" }, (only ?? [...options.keys()]).map(card));
  // Details are for comparing, so they open on all cards together.
  const openAll = ({ target }) => {
    if (!target.matches(".body > details")) return;
    for (const each of grid.querySelectorAll(".body > details")) each.open = target.open;
  };
  grid.addEventListener("toggle", openAll, { capture: true });
  return grid;
}
