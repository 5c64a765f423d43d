// What a person has said, in their words.

import { criterionOf, isPrice } from "./problem.js";
import { ruleInWords } from "./rules.js";

export const numberOf = (state, question) => 1 + state.answers.findIndex((answer) => answer.question === question);

// Titles repeat and configurations have none, so the price helps to tell them apart.
function pricedTitles(words, { options, lines }) {
  const price = lines.find((line) => isPrice(words.problem, line.name));
  return options.map((option, at) => {
    const name = words.title(option, at);
    return price ? words.say("pricedTitle", { name, price: words.cell(price, at) }) : name;
  });
}

// `question` is the one that was answered, where it is at hand.
export function answerInWords(words, choice, question) {
  const titles = question && pricedTitles(words, question);
  if (typeof choice === "number") {
    if (!titles) return words.say("option", { number: choice + 1 });
    return words.say("saidChose", { name: titles[choice], others: words.list(titles.toSpliced(choice, 1)) });
  }
  const key = { tie: "saidTie", none: "saidNone", skip: "saidSkip" }[choice];
  return titles ? words.say(key, { names: words.list(titles) }) : words.say(choice);
}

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
