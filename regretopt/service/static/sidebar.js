// Beside a question or the results: the best so far, and the person's must-haves and wishes.

import { takeBack } from "./actions.js";
import { picture } from "./cards.js";
import { button, disclosure, html, muted } from "./dom.js";
import { isPrice } from "./problem.js";
import { requirementForm } from "./requirements.js";
import { statementInWords } from "./statements.js";

function bestSoFar({ words, problem, state }) {
  const { option, lines } = state.recommendation;
  const describe = (line) =>
    isPrice(problem, line.name) ? words.cell(line, 0) : `${line.label} ${words.cell(line, 0)}`;
  return html(
    "div",
    { class: "panel so-far" },
    html("h3", { class: "label" }, words.say("bestSoFar")),
    picture(option),
    option.title && html("strong", {}, option.title),
    muted(lines.slice(0, 3).map(describe).join(" · ")),
  );
}

function wants(app) {
  const { words, state } = app;
  const chip = (statement) => {
    const rule = statementInWords(words, statement);
    return button(rule, () => takeBack(app, statement), { "aria-label": words.say("requirementRemove", { rule }) });
  };
  const adding = requirementForm(app);
  return html(
    "div",
    { class: "panel" },
    html("h3", { class: "label" }, words.say("requirementsTitle")),
    html("div", { class: "chips removable" }, state.statements.filter(({ kind }) => kind !== "answer").map(chip)),
    adding && disclosure(words.say("requirementOpen"), adding),
  );
}

export function withSidebar(app, { showsBest }, main) {
  const best = showsBest && app.state.answers.length > 0 && bestSoFar(app);
  return html("div", { class: "layout" }, html("div", {}, main), html("div", { class: "sidebar" }, best, wants(app)));
}
