// Turns the server's explanations into a shopper's reasons.

import { criterionOf, hasDirection, isPrice } from "./problem.js";
import { isBudget, parseRule, ruleInWords } from "./rules.js";

const MOST_GAINS = 3;

// A wish is a criterion of the person's own, and its name is its rule.
const isWish = (problem, { name }) => !criterionOf(problem, name);
const nameOf = (words, difference) =>
  isWish(words.problem, difference) ? ruleInWords(words, difference.name) : difference.label;
const priceGap = (words, { values }) => words.price(Math.abs(values[0] - values[1]));

// From the side of option `at`: 0 is the recommendation, and 1 its rival.
export function differenceInWords(words, difference, at) {
  const name = nameOf(words, difference);
  if (isWish(words.problem, difference)) return words.say("reasonWish", { rule: name });
  if (isPrice(words.problem, difference.name)) return words.say("tradeCheaper", { money: priceGap(words, difference) });
  return words.say("difference", { name, value: words.cell(difference, at), other: words.cell(difference, 1 - at) });
}

function favouritesMet({ problem, state }, option) {
  const has = ({ about, value }) =>
    Object.entries(option.attributes).some(
      ([name, own]) => own === value && criterionOf(problem, name)?.name === about,
    );
  return state.statements.filter((said) => said.kind === "favourite" && said.value !== null && has(said));
}

function requirementsMet({ words, problem, state }) {
  const rules = state.requirements.filter((rule) => !state.set_aside.some(({ subject }) => subject === rule));
  const budget = rules.find((rule) => isBudget(problem, rule));
  const musts = rules.filter((rule) => rule !== budget);
  return [
    musts.length > 0 && words.say("reasonMusts", { rules: words.list(musts.map((rule) => ruleInWords(words, rule))) }),
    budget && words.say("reasonBudget", { money: words.price(parseRule(budget).value) }),
  ];
}

// The weightiest gain on each criterion, over any of the alternatives. Then how it fits what was said outright.
export function winnerReasons(app, option, explanations) {
  const { words } = app;
  const gains = explanations.flatMap((explanation, at) =>
    (explanation?.gains ?? [])
      .slice(0, MOST_GAINS - 1)
      .map((gain) => ({ gain, rival: words.title(explanation.rival, at + 1) })),
  );
  gains.sort((one, other) => other.gain.worth - one.gain.worth);
  const favourites = favouritesMet(app, option);
  const told = new Set(favourites.map(({ about }) => about));
  const distinct = gains.filter(({ gain }) => !told.has(gain.name) && told.add(gain.name));
  const asWished = ({ about, label, value, unit }) =>
    words.say("reasonFavourite", { name: label, value: words.level(about, value, unit) });
  const inWords = ({ gain, rival }) => {
    if (isWish(app.problem, gain)) return differenceInWords(words, gain, 0);
    if (isPrice(app.problem, gain.name)) return words.say("reasonCheaper", { money: priceGap(words, gain), rival });
    return words.say("reasonGain", { name: gain.label, value: words.cell(gain, 0), other: words.cell(gain, 1), rival });
  };
  return [...distinct.slice(0, MOST_GAINS).map(inWords), ...favourites.map(asWished), ...requirementsMet(app)];
}

// What an alternative offers over the winner.
export function tradeLabel({ words, problem }, explanation) {
  const lead = explanation?.losses[0];
  if (!lead) return words.say("alternative");
  if (isPrice(problem, lead.name) || isWish(problem, lead)) return differenceInWords(words, lead, 1);
  if (hasDirection(criterionOf(problem, lead.name))) return words.say("tradeBetter", { name: lead.label });
  return words.say("lineTitle", { name: lead.label, value: words.cell(lead, 1) });
}

// What it gives up for that.
export function tradeCost({ words, problem }, explanation) {
  const gains = explanation?.gains.slice(0, 2) ?? [];
  const price = gains.find((gain) => isPrice(problem, gain.name));
  const names = gains.filter((gain) => gain !== price).map((gain) => nameOf(words, gain));
  return [
    price && words.say("tradeDearer", { money: priceGap(words, price) }),
    names.length > 0 && words.say("tradeWorse", { names: words.list(names) }),
  ]
    .filter(Boolean)
    .join(" ");
}
