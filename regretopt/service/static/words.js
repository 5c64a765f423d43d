// Wording and numbers in the shop's language.

import { priceOf } from "./problem.js";

const CURRENCIES = new Set(Intl.supportedValuesOf("currency"));
const ROUNDED_UP = { maximumSignificantDigits: 2, roundingMode: "ceil" };

export class Words {
  constructor(texts) {
    this.texts = texts;
    this.language = texts.language.replaceAll("_", "-");
    this.problem = null;
  }

  say(key, values = {}) {
    return this.texts[key].replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
  }

  list(items, type = "conjunction") {
    return new Intl.ListFormat(this.language, { type }).format(items);
  }

  number(value, options) {
    return new Intl.NumberFormat(this.language, options).format(value);
  }

  // Four digits are not grouped, since they may be a year.
  amount(value, unit) {
    if (value == null) return this.say("unknown");
    if (typeof value === "boolean") return this.say(value ? "yes" : "no");
    if (typeof value !== "number") return value;
    if (unit && unit === priceOf(this.problem)?.unit) return this.price(value);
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

  name(name) {
    return Object.hasOwn(this.problem.labels, name) ? this.problem.labels[name] : name;
  }

  level(name, value, unit) {
    return this.problem.labels[`${name}=${value}`] ?? this.amount(value, unit);
  }

  // One option's value on a line of a comparison, or of a difference.
  cell(line, at) {
    return line.value_labels[at] ?? this.amount(line.values[at], line.unit);
  }

  title(option, at) {
    return option.title ?? this.say("option", { number: at + 1 });
  }

  // Losses are rounded up, so that a bound stays a bound.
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
