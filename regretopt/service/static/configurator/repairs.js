// Says why a part or a requirement is infeasible, with a button for each smallest change that would allow it.

import { change } from "../interview/actions.js";
import { button, html } from "../shared/dom.js";
import { changeInWords, claimInWords, ruleInWords } from "../shared/statements.js";

function refusalReason(app, { wanted, in_the_way: obstacles, cut_short: cutShort }) {
  const { words } = app;
  const what = claimInWords(app, wanted);
  if (!obstacles.length) return words.say(cutShort ? "buildNoTime" : "buildNever", { what });
  const choices = words.list(obstacles.map((claim) => words.say("buildQuoted", { what: claimInWords(app, claim) })));
  return words.say("buildClash", { what, choices });
}

// Builds the reason and the buttons. `pick` receives the body of a request to /picks, and a description of it.
export function repairMenu(app, remedies, pick) {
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
    html("p", {}, refusalReason(app, remedies), ways.length > 0 && ` ${words.say("buildWays")}`),
    html("div", { class: "menu" }, ways.map(take), nearest && settle(claimInWords(app, nearest))),
  );
}

// Explains a refused requirement on a model. Only the customer's own rules are named, since the model's would mean
// nothing to them.
export function conflictOnModel(app, { remedies, conflict }) {
  const { words, state } = app;
  const pick = (body, what) => change(app, ["POST", "/picks", body], { news: words.say("noted", { what }) });
  if (remedies && !remedies.possible) return repairMenu(app, remedies, pick);
  const own = conflict.filter((rule) => state?.requirements.includes(rule)).map((rule) => ruleInWords(words, rule));
  return [words.say("impossible"), own.length > 0 && ` ${words.say("impossibleRules", { rules: own.join("; ") })}`];
}
