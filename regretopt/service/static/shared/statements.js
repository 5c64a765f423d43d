// Puts what a person has said into words: answers, requirements, wishes and chosen parts.

import { criterionOf, isPrice, levelsInOrder } from "./wording.js";

export const OPERATORS = { "<=": "atMost", ">=": "atLeast", "<": "below", ">": "above", "==": "is", "!=": "isNot" };
const LISTINGS = { among: "is", not_among: "isNot", contains: "contains" };

// Returns the number, counted from 1, of the answered question with this id.
export const questionNumber = (state, question) =>
  1 + state.answers.findIndex((answer) => answer.question === question);

// Lists the values that tell option `at` from the others with its title: those of the first few lines that differ.
function distinctions(words, { options, lines }, at) {
  const titles = options.map(({ title, summary }) => title ?? summary);
  let twins = [...options.keys()].filter((other) => other !== at && titles[at] && titles[other] === titles[at]);
  const priceLast = lines.toSorted((one, other) => isPrice(words.problem, one.name) - isPrice(words.problem, other.name));
  const found = [];
  for (const line of priceLast) {
    const alike = twins.filter((other) => words.cell(line, other) === words.cell(line, at));
    if (alike.length < twins.length) found.push(line);
    twins = alike;
  }
  const describe = (line) => (isPrice(words.problem, line.name) ? "" : `${line.label} `) + words.cell(line, at);
  return [...found.map(describe), ...(twins.length ? [words.say("option", { number: at + 1 })] : [])];
}

const withDetails = (words, name, details) =>
  details.length ? words.say("detailedTitle", { name, details: words.list(details, "unit") }) : name;

// Names the options of a comparison. Those that share a title also get what tells them apart.
export const namesOf = (words, comparison) =>
  comparison.options.map((option, at) => withDetails(words, words.title(option, at), distinctions(words, comparison, at)));

// Names the options of a question with their prices, since other products may have the same titles.
function pricedTitles(words, question) {
  const line = question.lines.find(({ name }) => isPrice(words.problem, name));
  if (!line) return namesOf(words, question);
  return question.options.map((option, at) => {
    const price = words.cell(line, at);
    const details = distinctions(words, question, at).filter((each) => each !== price);
    return words.say("pricedTitle", { name: words.title(option, at), price: words.list([...details, price], "unit") });
  });
}

// Returns an answer of the server as one value: an index, a word, a list of indices with the best first, or
// `{best, worst}`. The functions below take that as `choice`.
export const choiceOf = ({ choice, value, ranking, worst }) =>
  ranking ?? (worst == null ? (choice ?? value) : { best: choice ?? value, worst });

// Returns the fields with which a request states a choice.
export const choiceFields = (choice) => (Object.hasOwn(choice, "best") ? choice : { choice });

// Returns, by each option's index, the place from 1 that a choice gives it. An option that it leaves open has none.
export function placesOf(choice, count) {
  if (choice == null || typeof choice === "string") return {};
  if (typeof choice === "number") return { [choice]: 1 };
  if (!Array.isArray(choice)) return { [choice.best]: 1, [choice.worst]: count };
  return Object.fromEntries(choice.map((at, place) => [at, place + 1]));
}

export function placeInWords(words, place, count) {
  if (place === 1) return words.say("placeBest");
  return place === count ? words.say("placeWorst") : words.say("placeNumber", { number: place });
}

// Lists the options of a ranked answer from best to worst, each with its place in words. Those that the answer leaves
// open share one entry.
export function rankingInWords(words, choice, question) {
  const titles = pricedTitles(words, question);
  const places = placesOf(choice, titles.length);
  const open = titles.filter((_, at) => !places[at]);
  const entries = Object.entries(places)
    .sort(([, one], [, other]) => one - other)
    .map(([at, place]) => ({ place: placeInWords(words, place, titles.length), names: titles[at] }));
  if (!open.length) return entries;
  const names = words.list(open);
  if (Array.isArray(choice)) return [...entries, { place: words.say("placeRest"), names }];
  return entries.toSpliced(1, 0, { place: words.say("placeBetween"), names });
}

// Describes an answer. Without its `question`, the options can only be named by number.
export function answerInWords(words, choice, question) {
  if (typeof choice === "object") {
    if (!question) return words.say("saidRanking");
    const entries = rankingInWords(words, choice, question);
    return entries.map((entry) => words.say("saidPlace", entry)).join(" ");
  }
  const titles = question && pricedTitles(words, question);
  if (typeof choice === "number") {
    if (!titles) return words.say("option", { number: choice + 1 });
    return words.say("saidChose", { name: titles[choice], others: words.list(titles.toSpliced(choice, 1)) });
  }
  const key = { tie: "saidTie", none: "saidNone", skip: "saidSkip" }[choice];
  return titles ? words.say(key, { names: words.list(titles) }) : words.say(choice);
}

// Describes one of the state's `statements`.
export function statementInWords(words, statement) {
  const { kind, about, value, unit, label, question } = statement;
  if (kind === "answer") return (!question && label) || answerInWords(words, choiceOf(statement), question);
  if (kind === "requirement") return ruleInWords(words, about);
  if (kind === "wish") return words.say("saidWish", { rule: ruleInWords(words, about) });
  if (kind === "assumption") return words.say("saidAssumption");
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
    const [label, { part_groups: groups }] = [criterion?.label ?? words.name(name), words.problem];
    const part = Object.hasOwn(groups, name) ? partInWords(words, { label: groups[name] }, { label }) : label;
    return value === (operator === "==") ? part : words.say("buildWithout", { part });
  }
  const amount = words.level(name, value, unit ?? criterion?.unit);
  return `${criterion?.label ?? words.name(name)} ${words.say(OPERATORS[operator])} ${amount}`;
}

// Returns the condition "at least this level" if the clause lists the best levels of an ordered criterion.
function atLeastLevel({ problem }, { kind, parts: [subject, ...values] }) {
  if (kind !== "among" || subject.kind !== "name" || !values.length) return null;
  const best = levelsInOrder(problem, subject.value).slice(-values.length);
  const isListed = (level) => values.some(({ value }) => String(value).toLowerCase() === String(level).toLowerCase());
  if (best.length < values.length || !best.every(isListed)) return null;
  return { name: subject.value, operator: ">=", value: best[0] };
}

// Returns a rule as a condition, if it is one.
export function conditionOf(words, text) {
  const clause = words.clauses.get(text);
  return clause ? atLeastLevel(words, clause) : words.conditions.get(text);
}

function clauseInWords(words, clause) {
  const { kind, parts, value, unit } = clause;
  const condition = clause.condition ?? atLeastLevel(words, clause);
  if (condition) return conditionInWords(words, condition);
  if (kind === "name") return criterionOf(words.problem, value)?.label ?? words.name(value);
  if (kind === "value") return words.amount(value, unit);
  if (kind === "sign") return Object.hasOwn(OPERATORS, value) ? words.say(OPERATORS[value]) : value;
  const texts = parts.map((part) => clauseInWords(words, part));
  if (kind === "formula") return texts.join(" ").replace(/(?<=\() | (?=[),])/g, "");
  if (kind === "not") return words.say("ruleNot", { rule: texts[0] });
  if (Object.hasOwn(LISTINGS, kind)) {
    const name = parts[0].kind === "name" ? parts[0].value : "";
    const level = (part, at) =>
      part.kind === "value"
        ? words.level(name, part.value, part.unit ?? criterionOf(words.problem, name)?.unit)
        : texts[at + 1];
    const values = words.list(parts.slice(1).map(level), "disjunction") || words.say("ruleNothing");
    return `${texts[0]} ${words.say(LISTINGS[kind])} ${values}`;
  }
  const grouped = texts.map((text, at) => (["all", "any", "if"].includes(parts[at].kind) ? `(${text})` : text));
  if (kind === "if") return words.say("ruleIf", { condition: grouped[0], rule: grouped[1] });
  return words.list(grouped, kind === "all" ? "conjunction" : "disjunction");
}

// Describes a rule from its parsed form. Its text is never shown.
export function ruleInWords(words, text) {
  if (text === "what the shop offers") return words.say("shopRule");
  if (words.clauses.has(text)) return clauseInWords(words, words.clauses.get(text));
  return words.conditions.has(text) ? conditionInWords(words, words.conditions.get(text)) : words.say("ruleUnknown");
}

export function isBudget(words, text) {
  const condition = words.conditions.get(text);
  return condition?.operator === "<=" && isPrice(words.problem, condition.name);
}

export const partName = (words, part) => part.label ?? words.say("buildNone");

// Names a part with its group, unless the two have one name.
export function partInWords(words, group, part) {
  const name = partName(words, part);
  return name === group.label ? name : words.say("buildPartOf", { group: group.label, part: name });
}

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
