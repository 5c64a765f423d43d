// Why something cannot be had, and a button for each smallest change that would allow it.

import { change } from "./actions.js";
import { button, html } from "./dom.js";
import { changeInWords, claimInWords } from "./parts-words.js";
import { ruleInWords } from "./rules.js";

function reason(app, { wanted, in_the_way: obstacles, cut_short: cutShort }) {
  const { words } = app;
  const what = claimInWords(app, wanted);
  if (!obstacles.length) return words.say(cutShort ? "buildNoTime" : "buildNever", { what });
  const choices = words.list(obstacles.map((claim) => words.say("buildQuoted", { what: claimInWords(app, claim) })));
  return words.say("buildClash", { what, choices });
}

// `pick` is given the body of a request to /picks, and what that asks for in words.
export function remediesOf(app, remedies, pick) {
  const { words } = app;
  const { wanted, ways, nearest } = remedies;
  const take = (way) => {
    const giveUp = way.map((each) => each.give_up.about);
    const instead = way.flatMap((each) => each.instead?.about ?? []);
    const text = words.list(way.map((each) => changeInWords(app, each)));
    return button(text, () => pick({ rule: wanted.about, give_up: giveUp, instead }, claimInWords(app, wanted)));
  };
  const settle = (what) => button(words.say("buildSettle", { what }), () => pick({ rule: nearest.about }, what));
  return html(
    "div",
    { class: "remedies" },
    html("p", {}, reason(app, remedies), ways.length > 0 && ` ${words.say("buildWays")}`),
    html("div", { class: "menu" }, ways.map(take), nearest && settle(claimInWords(app, nearest))),
  );
}

// A model's own rules are clauses that mean nothing to a customer, so only theirs are named.
export function conflictOnModel(app, { remedies, conflict }) {
  const { words, state } = app;
  const pick = (body, what) => change(app, ["POST", "/picks", body], { news: words.say("noted", { what }) });
  if (remedies && !remedies.possible) return remediesOf(app, remedies, pick);
  const own = conflict.filter((rule) => state?.requirements.includes(rule)).map((rule) => ruleInWords(words, rule));
  return [words.say("impossible"), own.length > 0 && ` ${words.say("impossibleRules", { rules: own.join("; ") })}`];
}
