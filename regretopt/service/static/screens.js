// One function a screen. `act` holds what the buttons do.

import { cards } from "./cards.js";
import { button, html } from "./dom.js";
import { boundChart, guarantee, weightsChart } from "./progress.js";
import { requirements } from "./requirements.js";
import { bare } from "./words.js";

const heading = (text) => html("h2", { tabindex: -1 }, text);
const row = (...children) => html("div", { class: "row" }, children);

export function problemsScreen(words, titles, act) {
  return [heading(words.say("chooseProblem")), row(Object.entries(titles).map(([name, title]) => button(title, () => act.open(name))))];
}

export function budgetScreen(words, money, act) {
  const [low, high] = money.range.map((end) => words.amount(end, money.unit));
  const field = html("input", { id: "budget", type: "number", step: "any", min: money.range[0], required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    act.start({ name: bare(money.expression), operator: "<=", value: field.valueAsNumber });
  };
  return html(
    "form",
    { class: "panel opening", onsubmit },
    heading(words.say("budgetTitle")),
    html("p", {}, words.say("intro")),
    html("p", { class: "muted" }, words.say("budgetRange", { low, high })),
    row(html("label", { for: "budget" }, words.say("budgetLabel")), field, money.unit),
    row(html("button", { class: "primary" }, words.say("budgetStart")), button(words.say("budgetNone"), () => act.start())),
  );
}

function choosing(words, question, answer) {
  const action = (at, name) =>
    button(words.say("choose"), () => answer(at), { class: "primary", "data-key": at + 1, "aria-label": words.say("chooseNamed", { name }) });
  return cards(words, question, { action });
}

const numberOf = (state, question) => 1 + state.answers.findIndex((answer) => answer.question === question.id);
const undoButton = (words, state, act) => button(words.say("undo"), act.undo, { disabled: !state.can_undo, "data-key": "u" });

function conflictNotice(words, state, act) {
  const review = (question) => button(words.say("conflictReview", { number: numberOf(state, question) }), () => act.review(question));
  return state.conflict.length > 0 && html("div", { class: "notice" }, words.say("conflictTitle"), row(state.conflict.map(review)));
}

// A prior is the shop's own, so the customer is not told of it.
function setAsideNotice(words, state) {
  const describe = ({ kind, subject }) => {
    if (kind === "requirement") return words.say("setAsideRequirement", { rule: words.rule(subject) });
    return kind === "answer" ? words.say("setAsideAnswer", { number: numberOf(state, { id: subject }) }) : words.say("setAsideOther", { subject });
  };
  const items = state.set_aside.filter(({ kind }) => kind !== "prior").map((each) => html("li", {}, describe(each)));
  return items.length > 0 && html("div", { class: "notice", role: "status" }, words.say("setAsideTitle"), html("ul", {}, items));
}

function withSidebar(words, state, act, main, summary) {
  const best = state.recommendation;
  const charts = best && html("section", { class: "panel" }, boundChart(words, state), weightsChart(words, best));
  return html(
    "div",
    { class: "layout" },
    html("section", {}, setAsideNotice(words, state), conflictNotice(words, state, act), main),
    html("aside", {}, summary, charts, requirements(words, state, act)),
  );
}

export function questionScreen(words, state, act) {
  const { question, recommendation: best } = state;
  const other = (choice) => button(words.say(choice), () => act.answer(choice), { "data-key": choice[0] });
  const criteria = best.lines.slice(0, 3).map((line) => `${line.label} ${line.value_labels[0] ?? words.amount(line.values[0], line.unit)}`);
  const summary = html(
    "section",
    { class: "panel" },
    html("h4", {}, words.say("bestSoFar")),
    best.option.title && html("h3", {}, best.option.title),
    html(best.option.title ? "p" : "h3", { class: best.option.title && "muted" }, criteria.join(" · ")),
    guarantee(words, state),
  );
  const main = [
    html("h4", {}, words.say("questionNumber", { number: state.answers.length + 1 })),
    heading(words.say("questionTitle")),
    question.purpose === "again" && html("p", { class: "muted" }, words.say("askedAgain")),
    choosing(words, question, act.answer),
    row(["tie", "none", "skip"].map(other), undoButton(words, state, act), button(words.say("finish"), act.finish, { class: "end" })),
    html("p", { class: "muted keys" }, words.say("keys")),
  ];
  return withSidebar(words, state, act, main, summary);
}

export function reviewScreen(words, state, question, act) {
  const change = (choice) => act.change(question, choice);
  return [
    heading(words.say("reviewTitle", { number: numberOf(state, question) })),
    choosing(words, question, change),
    row(button(words.say("tie"), () => change("tie"), { "data-key": "t" }), button(words.say("reviewKeep"), act.resume)),
  ];
}

export function resultsScreen(words, state, shortlist, act) {
  const badge = (at) => words.say(at ? "alternative" : "bestMatch");
  const canAsk = state.question || (shortlist?.rival && state.stop_reason !== "exhausted");
  const main = [
    heading(words.say(shortlist ? "resultsTitle" : "noOptions")),
    shortlist && [cards(words, shortlist, { badge }), guarantee(words, { ...state, recommendation: shortlist })],
    row(
      canAsk ? button(words.say("keepGoing"), state.question ? act.resume : act.goOn) : null,
      undoButton(words, state, act),
      button(words.say("restart"), act.restart),
      button(words.say("forget"), act.forget, { class: "end" }),
    ),
  ];
  return withSidebar(words, state, act, main, null);
}
