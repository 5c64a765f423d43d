// Puts what a person has said into words: answers, requirements, wishes and chosen parts.

import { criterionOf, isPrice } from "./wording.js";

export const OPERATORS = { "<=": "atMost", ">=": "atLeast", "<": "below", ">": "above", "==": "is", "!=": "isNot" };

// Returns the number, counted from 1, of the answered question with this id.
export const questionNumber = (state, question) =>
  1 + state.answers.findIndex((answer) => answer.question === question);

// Returns each option's title with its price, since titles may repeat and configurations have none.
function pricedTitles(words, { options, lines }) {
  const price = lines.find((line) => isPrice(words.problem, line.name));
  return options.map((option, at) => {
    const name = words.title(option, at);
    return price ? words.say("pricedTitle", { name, price: words.cell(price, at) }) : name;
  });
}

// Describes an answer. Without its `question`, the options can only be named by number.
export function answerInWords(words, choice, question) {
  const titles = question && pricedTitles(words, question);
  if (typeof choice === "number") {
    if (!titles) return words.say("option", { number: choice + 1 });
    return words.say("saidChose", { name: titles[choice], others: words.list(titles.toSpliced(choice, 1)) });
  }
  const key = { tie: "saidTie", none: "saidNone", skip: "saidSkip" }[choice];
  return titles ? words.say(key, { names: words.list(titles) }) : words.say(choice);
}

// Describes one of the state's `statements`.
export function statementInWords(words, { kind, about, value, unit, label, question }) {
  if (kind === "answer") return (!question && label) || answerInWords(words, value, question);
  if (kind === "requirement") return ruleInWords(words, about);
  if (kind === "wish") return words.say("saidWish", { rule: ruleInWords(words, about) });
  if (kind !== "favourite" && kind !== "enough") return label ?? about;
  const criterion = criterionOf(words.problem, about);
  const parts = { name: criterion?.label ?? about, value: words.level(about, value, unit ?? criterion?.unit) };
  if (kind === "enough") return words.say("saidEnough", parts);
  return words.say(value === null ? "saidIgnored" : "saidFavourite", parts);
}

// Describes a condition, which is a rule of the form `name operator value`.
export function conditionInWords(words, { name, operator, value, unit }) {
  const criterion = criterionOf(words.problem, name);
  if (words.problem.has_parts && typeof value === "boolean") {
    const part = criterion?.label ?? words.name(name);
    return value === (operator === "==") ? part : words.say("buildWithout", { part });
  }
  const amount = words.level(name, value, unit ?? criterion?.unit);
  return `${criterion?.label ?? words.name(name)} ${words.say(OPERATORS[operator])} ${amount}`;
}

// Describes a rule. Unless it is a simple condition, it is shown as it was written.
export function ruleInWords(words, text) {
  if (text === "what the shop offers") return words.say("shopRule");
  const condition = words.conditions.get(text);
  return condition ? conditionInWords(words, condition) : text;
}

export function isBudget(words, text) {
  const condition = words.conditions.get(text);
  return condition?.operator === "<=" && isPrice(words.problem, condition.name);
}

export const partName = (words, part) => part.label ?? words.say("buildNone");

// Describes a requirement on a configuration, which the server sends as labels and numbers.
export function claimInWords({ words, state }, { kind, about, label, group, value, unit }) {
  if (kind === "rule") return ruleInWords(words, about);
  if (kind === "ruled_out") return words.say("buildRuledOut", { number: questionNumber(state, about) });
  if (kind === "at_most" || kind === "at_least") {
    return `${label} ${words.say(kind === "at_most" ? "atMost" : "atLeast")} ${words.amount(value, unit)}`;
  }
  const part = label && group ? words.say("buildPartOf", { group, part: label }) : (label ?? group);
  return kind === "with" ? part : words.say("buildWithout", { part });
}

// Describes one step of a repair: giving up a requirement, or relaxing its limit.
export function changeInWords(app, { give_up: given, instead }) {
  const { words } = app;
  if (!instead) return words.say("buildGiveUp", { what: claimInWords(app, given) });
  const [from, to] = [given, instead].map(({ value, unit }) => words.amount(value, unit));
  return words.say(given.kind === "at_most" ? "buildRaise" : "buildLower", { name: given.label, from, to });
}
