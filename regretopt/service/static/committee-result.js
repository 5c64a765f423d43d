// A committee's decision, or why there is none.

import { cards } from "./cards.js";
import { panel } from "./committee-parts.js";
import { html, list, muted } from "./dom.js";
import { criterionOf } from "./problem.js";
import { ruleInWords } from "./rules.js";

export function decisionPanels(app, decision) {
  const { words } = app;
  const { options, disagreements, ask_next: name } = decision;
  const badge = (at) => words.say(at ? "committeeGuess" : "committeeSafest");
  return html(
    "div",
    { class: "decision" },
    panel(
      html("h2", {}, words.say("committeeResult")),
      html("p", {}, words.say("committeeBound", { loss: words.loss(decision.max_regret) })),
      muted(words.say(decision.status === "optimal" ? "committeeOptimal" : "committeeOpen")),
      options.length > 1 &&
        html("p", {}, words.say("committeeGuessHelp", { loss: words.loss(decision.best_guess_loss) })),
      name != null && html("p", { class: "notice done" }, words.say("committeeAskNext", { name })),
      disagreements.length > 0 && html("h3", {}, words.say("committeeDisagree")),
      list(disagreements.map((each) => disagreementInWords(words, each))),
    ),
    cards(app, decision, { badge, marked: 0, whole: true }),
  );
}

function disagreementInWords(words, { criterion, label, shares, favourites }) {
  const { unit } = criterionOf(words.problem, criterion);
  const liked = Object.entries(favourites).map(([name, value]) =>
    words.say("committeeFavours", { name, value: words.level(criterion, value, unit) }),
  );
  if (liked.length) return `${label}: ${words.list(liked)}`;
  const ranked = Object.entries(shares).sort((one, other) => other[1] - one[1]);
  const share = ([name, value]) => `${name} (${words.number(value, { style: "percent" })})`;
  return words.say("committeeWeighs", { label, most: share(ranked[0]), least: share(ranked.at(-1)) });
}

export function memberFacts(words, decision, name) {
  const member = decision.members.find((each) => each.name === name);
  if (!member) return null;
  const fact = (key, value) => value && html("div", {}, html("dt", {}, words.say(key)), html("dd", {}, value));
  return html(
    "dl",
    {},
    fact("committeeExpected", words.loss(member.expected_loss)),
    fact("committeeProbable", words.loss(member.probable_loss)),
    fact("committeeWorst", words.loss(member.max_regret)),
    fact("committeeSlips", member.mistakes > 0 ? words.number(member.mistakes) : null),
    fact("committeeAlone", member.favourite.title),
  );
}

export function clashPanel(words, clash) {
  const inWords = ({ member: name, kind, about }) =>
    kind === "requirement"
      ? words.say("committeeRequires", { name, rule: ruleInWords(words, about) })
      : words.say("committeeRuledOut", { name, number: about.slice(1) });
  return panel(
    html("h2", {}, words.say("committeeClash")),
    html("p", {}, words.say("committeeClashHelp")),
    list(clash.map(inWords)),
  );
}
