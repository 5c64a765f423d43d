// What the live region says above a screen: the last action's outcome, a clash of answers, and what has lapsed.

import { button, html, list } from "./dom.js";
import { ruleInWords } from "./rules.js";
import { numberOf } from "./statements.js";

// One short line, so that on a phone the question stays in view.
function clash(app) {
  const { words, state } = app;
  const review = button(words.say("conflictOpen"), () => app.go("said"));
  const text = html("span", {}, words.say("conflictTitle"));
  return state.conflict.length > 0 && html("div", { class: "notice brief" }, text, app.place.view !== "said" && review);
}

// A prior is the shop's own, so the customer is not told of it.
function setAside({ words, state }) {
  const describe = ({ kind, subject }) => {
    if (kind === "requirement") return words.say("setAsideRequirement", { rule: ruleInWords(words, subject) });
    if (kind === "answer") return words.say("setAsideAnswer", { number: numberOf(state, subject) });
    return words.say("setAsideOther", { subject: ruleInWords(words, subject) });
  };
  const lapsed = list(state.set_aside.filter(({ kind }) => kind !== "prior").map(describe));
  return lapsed && html("div", { class: "notice" }, words.say("setAsideTitle"), lapsed);
}

export function notices(app, news) {
  const concernsAnswers = ["question", "results", "said"].includes(app.place.view);
  return [news && html("div", { class: "notice done" }, news), concernsAnswers && [clash(app), setAside(app)]];
}
