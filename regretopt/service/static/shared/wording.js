// Formats sentences and numbers in the shop's language, and looks up criteria in the server's description of a problem.

import { request } from "./client.js";
import { button, muted, row } from "./dom.js";

const CURRENCIES = new Set(Intl.supportedValuesOf("currency"));
const FIRST_RETRY_MS = 2_000;
const LONGEST_RETRY_MS = 60_000;
const ROUNDED_UP = { maximumSignificantDigits: 2, roundingMode: "ceil" };

// Formats sentences and values from the wording (/static/wording.json). Set `problem` before formatting a value.
class Words {
  constructor(texts) {
    this.texts = texts;
    this.language = texts.language.replaceAll("_", "-");
    this.problem = null;
    this.conditions = new Map();
    this.clauses = new Map();
  }

  // Keeps the conditions that a reply gives for its rules, by the rule's text. The page parses no rule itself.
  addConditions(reply) {
    for (const [rule, condition] of Object.entries(reply?.conditions ?? {})) this.conditions.set(rule, condition);
    for (const [rule, clause] of Object.entries(reply?.clauses ?? {})) this.clauses.set(rule, clause);
  }

  say(key, values = {}) {
    return this.texts[key].replace(/\{(\w+)\}/g, (_, name) => {
      if (values[name] == null) console.error(`regretopt: the sentence ${key} has no value for ${name}`);
      return values[name] ?? "…";
    });
  }

  // Says why a request failed. A page that was loaded before an upgrade may lack the server's key.
  reason({ reason }) {
    if (!Object.hasOwn(this.texts, reason?.key)) return this.say("failed");
    const inWords = (value) => {
      if (typeof value !== "object") return this.amount(value);
      if ("amount" in value) return this.amount(value.amount, value.unit);
      return this.problem ? attributeOf(this, value.name).label : value.name;
    };
    const values = Object.entries(reason.values ?? {}).map(([name, value]) => [name, inWords(value)]);
    return this.say(reason.key, Object.fromEntries(values));
  }

  list(items, type = "conjunction") {
    return new Intl.ListFormat(this.language, { type }).format(items);
  }

  number(value, options) {
    return new Intl.NumberFormat(this.language, options).format(value);
  }

  // Formats a value with its unit. Four digits are not grouped, since they may be a year.
  amount(value, unit) {
    if (value == null) return this.say("unknown");
    if (typeof value === "boolean") return this.say(value ? "yes" : "no");
    if (typeof value !== "number") return value;
    if (unit && this.problem && unit === priceOf(this.problem)?.unit) return this.price(value);
    const digits = Math.abs(value) < 1 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 3 };
    return this.number(value, { ...digits, useGrouping: "min2" }) + (unit ? `\u00a0${unit}` : "");
  }

  price(value) {
    const unit = priceOf(this.problem)?.unit ?? "";
    const cents = { minimumFractionDigits: 2, maximumFractionDigits: Math.abs(value) < 1 ? 4 : 2 };
    const digits = { ...cents, trailingZeroDisplay: "stripIfInteger" };
    if (CURRENCIES.has(unit)) return this.number(value, { ...digits, style: "currency", currency: unit });
    // A sign such as $ names no one currency, but goes where the locale puts any.
    if (/^\p{Sc}$/u.test(unit)) {
      const likeEuros = { style: "currency", currency: "EUR", currencyDisplay: "narrowSymbol" };
      return this.number(value, { ...digits, ...likeEuros }).replace("€", () => unit);
    }
    return this.number(value, digits) + (unit ? `\u00a0${unit}` : "");
  }

  // Returns a unit as amounts show it, which for the price's currency may be a sign.
  unit(unit) {
    if (!CURRENCIES.has(unit) || unit !== priceOf(this.problem)?.unit) return unit;
    const parts = new Intl.NumberFormat(this.language, { style: "currency", currency: unit }).formatToParts(0);
    return parts.find(({ type }) => type === "currency").value;
  }

  // Formats what a part adds to a price.
  surcharge(value, unit) {
    const amount = this.amount(Math.round(value * 1e4) / 1e4, unit);
    return value < 0 ? amount : this.say(value ? "buildExtra" : "buildIncluded", { amount });
  }

  name(name) {
    return Object.hasOwn(this.problem.labels, name) ? this.problem.labels[name] : name;
  }

  level(name, value, unit) {
    return this.problem.labels[`${name}=${value}`] ?? this.amount(value, unit);
  }

  // Formats one option's value on a line of a comparison or of a difference.
  cell(line, at) {
    return line.value_labels[at] ?? this.amount(line.values[at], line.unit);
  }

  title(option, at) {
    return option.title ?? option.summary ?? this.say("option", { number: at + 1 });
  }

  // Formats a loss, rounded up so that a bound stays a bound.
  loss(value) {
    const options = this.problem.relative ? { style: "percent", roundingMode: "ceil" } : ROUNDED_UP;
    return this.number(Number(value.toPrecision(6)), options);
  }

  money(value) {
    const step = value < 1 ? 0.01 : 10 ** Math.max(0, Math.floor(Math.log10(value)) - 1);
    return this.price(Math.ceil(Number((value / step).toPrecision(6))) * step);
  }

  weight(value) {
    const options = this.problem.relative ? { style: "percent" } : { maximumSignificantDigits: 3 };
    return this.number(Math.abs(value) < 1e-9 ? 0 : value, options);
  }
}

// Fetches the wording and the styles, trying until the server answers, and shows that the page is loading.
export async function loadWording(frame) {
  const load = () => Promise.all([request("GET", "static/wording.json"), frame.loadStyles()]).catch(() => []);
  let [texts] = await load();
  for (let pause = FIRST_RETRY_MS; !texts; pause = Math.min(2 * pause, LONGEST_RETRY_MS)) {
    await new Promise((retry) => {
      // With no wording, only the element's own content can be in the site's language. It replaces these words.
      frame.alert(frame.fallback("This page could not be loaded.", row(button("Try again", retry))));
      setTimeout(retry, pause);
    });
    [texts] = await load();
  }
  frame.alert(null);
  const words = new Words(texts);
  frame.language = words.language;
  frame.dismissLabel = words.say("dismiss");
  frame.show(muted(words.say("loading")));
  return words;
}

const same = (one, other) => one.toLowerCase() === other.toLowerCase();

// Finds a criterion by its name, its expression in a rule, or the name of its line on a card.
export const criterionOf = (problem, name) =>
  problem.criteria.find((each) => same(each.name, name) || each.expression === name) ??
  problem.criteria.find((each) => !each.is_column && same(`${each.name}_value`, name));

// Finds the criterion that is the price: one marked as `money`, or else one that is named like a price.
export const priceOf = (problem) =>
  problem.criteria.find((each) => each.money && each.range) ??
  problem.criteria.find((each) => each.range && each.prefer === "low" && /^(price|cost)(?![a-z])/i.test(each.name));

export const isPrice = (problem, name) => {
  const price = priceOf(problem);
  return price !== undefined && criterionOf(problem, name) === price;
};

export const hasDirection = (criterion) => ["low", "high"].includes(criterion?.prefer);

// Lists the named levels that options have of an ordered criterion, the worst first. Any other name has none.
export function levelsInOrder(problem, name) {
  const criterion = criterionOf(problem, name);
  if (!hasDirection(criterion) || !criterion.levels?.every((level) => typeof level === "string")) return [];
  const listed = Object.entries(problem.attributes).find(([each]) => same(each, name))?.[1] ?? criterion.levels;
  return criterion.levels.flatMap((level) => listed.find((each) => same(String(each), level)) ?? []);
}

// Describes a criterion or an attribute for a form. A number has a `range`, and anything else has `levels`.
export function attributeOf(words, name) {
  const criterion = criterionOf(words.problem, name);
  if (criterion?.range) return { ...criterion, levels: null };
  const listed = Object.entries(words.problem.attributes).find(([each]) => same(each, name))?.[1];
  // Whoever picks a part wants it, so "yes" comes first.
  const unordered = (listed ?? criterion?.levels)?.toSorted((one, other) => (other === true) - (one === true));
  const order = levelsInOrder(words.problem, name);
  const isOrdered = order.length > 2 && order.every((level) => typeof level === "string");
  const label = criterion?.label ?? words.name(name);
  return { name, label, prefer: criterion?.prefer, levels: isOrdered ? order : unordered, isOrdered };
}
