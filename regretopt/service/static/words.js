// Wording and numbers in the shop's language.

export class Words {
  constructor(texts) {
    this.texts = texts;
    this.problem = null;
  }

  say(key, values = {}) {
    return this.texts[key].replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
  }

  number(value, options) {
    return new Intl.NumberFormat(this.texts.language, options).format(value);
  }

  amount(value, unit, options = { maximumSignificantDigits: 8 }) {
    if (value == null) return this.say("unknown");
    if (typeof value === "boolean") return this.say(value ? "yes" : "no");
    if (typeof value !== "number") return value;
    return this.number(value, options) + (unit ? `\u00a0${unit}` : "");
  }

  name(name) {
    return Object.hasOwn(this.problem.labels, name) ? this.problem.labels[name] : name;
  }

  level(name, value, unit) {
    return this.problem.labels[`${name}=${value}`] ?? this.amount(value, unit);
  }

  // Rounded up, so that a bound stays a bound.
  loss(value) {
    const style = this.problem.relative ? "percent" : "decimal";
    return this.number(Number(value.toPrecision(6)), { style, maximumSignificantDigits: 2, roundingMode: "ceil" });
  }

  money(value) {
    const { unit } = this.problem.criteria.find((criterion) => criterion.money);
    return this.amount(value, unit, { maximumSignificantDigits: 2, roundingMode: "ceil" });
  }

  weight(value) {
    return this.number(Math.abs(value) < 1e-9 ? 0 : value, this.problem.relative ? { style: "percent" } : { maximumSignificantDigits: 3 });
  }

  // A requirement that the page's own controls made reads as words; any other, as it was written.
  rule(text) {
    if (text === "what the shop offers") return this.say("shopRule");
    const parts = /^([\p{L}\p{N}_]+|`(?:[^`]|``)+`) (<=|>=|==|!=) ('(?:[^']|'')*'|[-+\w.]+)(?:(?<=\d) (`(?:[^`]|``)+`|[^\s'`]+(?: \p{L}+)?))?$/u.exec(text);
    if (!parts || /^(and|or)\b/.test(parts[4] ?? "")) return text;
    const criterion = this.problem.criteria.find(({ name, expression }) => name === bare(parts[1]) || expression === parts[1]);
    const value = { true: true, false: false }[parts[3]] ?? (Number.isNaN(+parts[3]) ? bare(parts[3]) : +parts[3]);
    return `${criterion?.label ?? this.name(bare(parts[1]))} ${this.say(OPERATORS[parts[2]])} ${this.level(bare(parts[1]), value, parts[4] ? bare(parts[4]) : criterion?.unit)}`;
  }
}

// A name or text of a rule, without its quotes.
export const bare = (word) => (/^['`]/.test(word) ? word.slice(1, -1).replaceAll(word[0] + word[0], word[0]) : word);

export const OPERATORS = { "<=": "atMost", ">=": "atLeast", "==": "is", "!=": "isNot" };
