// The opening: a budget, then each taste and ideal. Any of them can be skipped.

import { retraction } from "./actions.js";
import { button, form, heading, html, muted, row } from "./dom.js";
import { numberField, slider } from "./fields.js";
import { priceOf } from "./problem.js";
import { isBudget, parseRule } from "./rules.js";

const MOST_CHIPS = 12;

const tastesOf = (problem) => problem.openers.filter((opener) => opener.kind !== "budget");

function viewAfter(problem, opener) {
  const tastes = tastesOf(problem);
  const next = tastes[tastes.indexOf(opener) + 1];
  return next ? { view: "opener", about: next.name } : { view: "question" };
}

// Where there is a budget to ask for, nothing is stored until the person acts.
export async function firstView(app) {
  if (priceOf(app.problem)) return { view: "budget" };
  await app.start();
  return viewAfter(app.problem);
}

function budgetRequest(price, value) {
  if (price.money) return ["POST", "/openers", { name: price.name, value }];
  const comparison = { name: price.name, operator: "<=", value };
  const rule = price.is_column ? comparison : { rule: `${price.expression} <= ${value}` };
  return ["POST", "/requirements", { ...rule, replace: true }];
}

export function budgetScreen(app) {
  const { words, problem } = app;
  const price = priceOf(problem);
  const standing = app.state?.requirements.find((rule) => isBudget(problem, rule));
  const [low, high] = price.range.map((end) => words.price(end));
  const label = words.say("budgetLabel");
  const field = numberField(words, { label, unit: price.unit, value: standing && parseRule(standing).value });
  const settle = (value) =>
    app.run(async () => {
      if (!app.state) await app.start();
      if (value !== null) await app.send(...budgetRequest(price, value));
      else if (standing) await app.send(...retraction({ kind: "requirement", about: standing }));
      await app.show(app.state.answers.length ? { view: "question" } : viewAfter(problem));
    });
  const submit = () => {
    const value = field.read();
    if (value !== undefined) settle(value);
  };
  return html(
    "div",
    { class: "panel opening" },
    html("p", { class: "intro" }, words.say("intro")),
    heading(words.say("budgetTitle")),
    muted(words.say("budgetRange", { low, high })),
    form(
      submit,
      html("label", { class: "amount" }, label, field.control, price.unit),
      slider(words, field, price),
      field.doubt,
      row(
        html("button", { class: "primary" }, words.say("budgetStart")),
        button(words.say("budgetNone"), () => settle(null)),
      ),
    ),
  );
}

function chips({ words }, opener, levels, chosen, settle) {
  const chip = (level) =>
    button(words.level(opener.name, level, opener.unit), () => settle(level), {
      "aria-pressed": String(level === chosen),
    });
  const group = html("div", { class: "chips" }, levels.slice(0, MOST_CHIPS).map(chip));
  const showAll = () => {
    const rest = levels.slice(MOST_CHIPS).map(chip);
    more.replaceWith(...rest);
    rest[0].focus();
  };
  const more = button(words.say("openerMore", { count: levels.length - MOST_CHIPS }), showAll, { class: "quiet" });
  if (levels.length > MOST_CHIPS) group.append(more);
  return group;
}

function idealForm({ words }, opener, chosen, settle) {
  const label = words.say("openerIdealLabel");
  const field = numberField(words, { label, unit: opener.unit, value: chosen });
  const submit = () => {
    const value = field.read();
    if (value !== undefined) settle(value);
  };
  const next = html("button", { class: "primary" }, words.say("openerNext"));
  const amount = html("label", { class: "amount" }, label, field.control, opener.unit);
  return form(submit, amount, slider(words, field, opener), field.doubt, next);
}

export function openerScreen(app, name) {
  const { words, problem, state } = app;
  const opener = problem.openers.find((each) => each.name === name);
  // While it is open, the state lists only the levels that the budget leaves.
  const { choices } = state.openers.find((each) => each.name === name) ?? opener;
  const chosen = state.statements.find(({ kind, about }) => kind === "favourite" && about === name)?.value;
  const next = state.answers.length ? { view: "question" } : viewAfter(problem, opener);
  const settle = (value) =>
    app.run(async () => {
      await app.send("POST", "/openers", { name, value });
      await app.show(next);
    });
  const isIdeal = opener.kind === "ideal";
  return html(
    "div",
    { class: "panel opening" },
    heading(words.say(isIdeal ? "openerIdeal" : "openerFavourite", { name: opener.label })),
    muted(words.say("openerHint")),
    chips(app, opener, choices, chosen, settle),
    isIdeal && idealForm(app, opener, chosen, settle),
    row(
      button(words.say("openerIgnore"), () => settle(null)),
      button(words.say("openerSkip"), () => app.go(next.view, next.about), { "data-key": "s" }),
    ),
  );
}
