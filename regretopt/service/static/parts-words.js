// Parts, prices and a person's own choices in words. The server gives them as labels and numbers.

import { ruleInWords } from "./rules.js";
import { numberOf } from "./statements.js";

export const partName = (words, part) => part.label ?? words.say("buildNone");

export function claimInWords({ words, state }, { kind, about, label, group, value, unit }) {
  if (kind === "rule") return ruleInWords(words, about);
  if (kind === "ruled_out") return words.say("buildRuledOut", { number: numberOf(state, about) });
  if (kind === "at_most" || kind === "at_least") {
    return `${label} ${words.say(kind === "at_most" ? "atMost" : "atLeast")} ${words.amount(value, unit)}`;
  }
  const part = label && group ? words.say("buildPartOf", { group, part: label }) : (label ?? group);
  return kind === "with" ? part : words.say("buildWithout", { part });
}

export function changeInWords(app, { give_up: given, instead }) {
  const { words } = app;
  if (!instead) return words.say("buildGiveUp", { what: claimInWords(app, given) });
  const [from, to] = [given, instead].map(({ value, unit }) => words.amount(value, unit));
  return words.say(given.kind === "at_most" ? "buildRaise" : "buildLower", { name: given.label, from, to });
}
