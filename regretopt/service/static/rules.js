// Rules of the form `name operator value`, which are all that the page's own controls make.

import { criterionOf, isPrice } from "./problem.js";

export const OPERATORS = { "<=": "atMost", ">=": "atLeast", "==": "is", "!=": "isNot" };

const QUOTED_NAME = "`(?:[^`]|``)+`";
const NAME = String.raw`[\p{L}\p{N}_]+|${QUOTED_NAME}`;
const VALUE = String.raw`'(?:[^']|'')*'|[-+\w.]+`;
const UNIT = String.raw`${QUOTED_NAME}|(?!and\b|or\b)[^\s'\x60]+(?: \p{L}+)?`;
const COMPARISON = new RegExp(String.raw`^(${NAME}) (<=|>=|==|!=) (${VALUE})(?:(?<=\d) (${UNIT}))?$`, "u");

const unquoted = (word) => (/^['`]/.test(word) ? word.slice(1, -1).replaceAll(word[0] + word[0], word[0]) : word);

function valueOf(word) {
  if (word === "true" || word === "false") return word === "true";
  return Number.isNaN(Number(word)) ? unquoted(word) : Number(word);
}

export function parseRule(text) {
  const [, name, operator, value, unit] = COMPARISON.exec(text) ?? [];
  return name ? { name: unquoted(name), operator, value: valueOf(value), unit: unit && unquoted(unit) } : null;
}

export function comparisonInWords(words, { name, operator, value, unit }) {
  const criterion = criterionOf(words.problem, name);
  if (words.problem.has_parts && typeof value === "boolean") {
    const part = criterion?.label ?? words.name(name);
    return value === (operator === "==") ? part : words.say("buildWithout", { part });
  }
  const amount = words.level(name, value, unit ?? criterion?.unit);
  return `${criterion?.label ?? words.name(name)} ${words.say(OPERATORS[operator])} ${amount}`;
}

// Any other rule reads as it was written.
export function ruleInWords(words, text) {
  if (text === "what the shop offers") return words.say("shopRule");
  const comparison = parseRule(text);
  return comparison ? comparisonInWords(words, comparison) : text;
}

export function isBudget(problem, text) {
  const comparison = parseRule(text);
  return comparison?.operator === "<=" && isPrice(problem, comparison.name);
}
