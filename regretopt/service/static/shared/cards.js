// Shows options side by side as product cards: picture, name, price, criteria, and details or parts.

import { button, disclosure, html } from "./dom.js";
import { namesOf } from "./statements.js";
import { criterionOf, isPrice } from "./wording.js";

const MAX_UNFOLDED_ROWS = 14;
const ROWS_BEFORE_FOLD = 5;

export function picture(option) {
  const onerror = (event) => event.target.remove();
  return option.image && html("img", { src: option.image, alt: "", referrerpolicy: "no-referrer", onerror });
}

// Builds one line of a card. With `onLine`, it is a button that opens a menu about that value.
function cardLine(app, { options }, line, at, onLine) {
  const { words, problem } = app;
  const isBest = line.best.includes(at);
  const isAmount = isPrice(problem, line.name) && typeof line.values[at] === "number";
  const kinds = ["line", isAmount && "price", isBest && "best", !line.differs && options.length > 1 && "same"];
  const hasMenu = onLine && line.values[at] != null;
  const behaviour = hasMenu ? { type: "button", "aria-haspopup": "dialog", onclick: () => onLine(line, at) } : {};
  return html(
    hasMenu ? "button" : "div",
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

// Builds a card for each option, or for the indices in `only`. `badge`, `note` and `action` take an option's index and
// return content. `marked` is the index to highlight. `whole` says that all parts are listed, not only those that
// differ. `alike` builds an option's "Like this, but…" button.
export function cards(app, comparison, { badge, note, action, onLine, alike, marked, whole = false, only } = {}) {
  const { words, problem } = app;
  const { options, lines } = comparison;
  const prices = lines.filter((line) => isPrice(problem, line.name));
  const criteria = lines.filter((line) => criterionOf(problem, line.name) && !prices.includes(line));
  const others = lines.filter((line) => !criterionOf(problem, line.name));
  const names = namesOf(words, comparison);

  function card(at) {
    const option = options[at];
    const name = option.summary ? names[at] : words.title(option, at);
    const draw = (line) => cardLine(app, comparison, line, at, option.gone ? null : onLine);
    const link = { href: option.link, target: "_blank", rel: "noopener noreferrer", class: "shop" };
    const shopLink = option.link && !option.gone && html("a", link, words.say("details"));
    const body = problem.is_model ? partsOnCard(app, comparison, at, { whole }) : details(app, others, draw);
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
      html("div", { class: "body" }, body),
      html("div", { class: "link" }, alike?.(app, option, name), shopLink),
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

// Builds the row of one part. If the part can be changed, the row opens its group in the configurator.
function partRow(app, line, at) {
  const { words, problem } = app;
  const isFeatures = line.parts.length > 0;
  const canChange = problem.has_parts && (isFeatures || Object.hasOwn(problem.attributes, line.name));
  const value = isFeatures && !line.parts[at].length ? words.say("buildNone") : words.cell(line, at);
  const content = [
    html("span", { class: "name" }, line.label),
    html("span", { class: "what" }, value, line.details[at] && html("small", {}, line.details[at])),
    Boolean(line.prices[at]) && html("span", { class: "cost" }, words.surcharge(line.prices[at], line.price_unit)),
  ];
  if (!canChange) return html("div", { class: "part-row" }, content);
  return button(content, () => app.go("build", line.name), { class: "part-row" });
}

// Lists a configuration's parts, or an optimisation model's decisions, for the card of option `at`.
function partsOnCard(app, { lines }, at, { whole }) {
  const { words, problem } = app;
  const isPart = (line) => line.parts.length > 0 || line.prices.length > 0 || !criterionOf(problem, line.name);
  const parts = lines.filter((line) => !line.label_key && isPart(line));
  const rows = parts.map((line, place) => [
    line.group && line.group !== parts[place - 1]?.group && html("h4", {}, line.group),
    partRow(app, line, at),
  ]);
  const first = rows.length > MAX_UNFOLDED_ROWS ? ROWS_BEFORE_FOLD : rows.length;
  const title = problem.has_parts ? (whole ? "buildParts" : "buildDiffering") : "buildDecisions";
  const folded = parts.slice(first).filter((line) => line.prices[at]);
  const sum = folded.reduce((total, line) => total + line.prices[at], 0);
  const more = [
    words.say("buildMoreRows", { count: rows.length - first }),
    folded.length > 0 && html("span", { class: "cost" }, words.surcharge(sum, folded[0].price_unit)),
  ];
  const amountRow = (line) =>
    html(
      "div",
      { class: "part-row rest" },
      html("span", { class: "name" }, words.say(line.label_key)),
      html("span", { class: "cost" }, words.cell(line, at)),
    );
  return [
    rows.length > 0 && html("h4", {}, words.say(title)),
    rows.slice(0, first),
    first < rows.length && disclosure(more, rows.slice(first)),
    lines.filter((line) => line.label_key).map(amountRow),
  ];
}
