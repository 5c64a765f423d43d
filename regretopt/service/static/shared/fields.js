// Form fields for a number or a level, and the parsing of typed numbers. A field has a `control`, a `feedback` element
// to show below it, and `read()`.

import { button, fill, html, row } from "./dom.js";

// A search box waits this long after a key before it sends a request.
export const TYPING_PAUSE_MS = 250;
const SEPARATORS = /[.,٫٬]/g;
// These only ever set thousands apart.
const GROUP_SPACES = /[\s'’]/g;

// Builds a field for a number. If the text is invalid or ambiguous, `read` says so and returns undefined. Choosing one
// of the possible readings submits the form again. A number outside `usual` is accepted once it is confirmed.
export function numberField(words, { label, unit, value, placeholder, usual }) {
  let confirmed = value;
  const feedback = html("div", { class: "feedback", role: "status" });
  const control = html("input", { "aria-label": label, inputmode: "decimal", autocomplete: "off", placeholder });
  const write = (number) => {
    control.value = words.number(number, { maximumFractionDigits: 10, useGrouping: "min2" });
    clearFeedback();
  };
  const clearFeedback = () => {
    fill(feedback);
    control.removeAttribute("aria-invalid");
  };
  const offer = (reading) =>
    button(words.amount(reading, unit), () => {
      write(reading);
      control.form.requestSubmit();
    });
  const askAbout = (typed) => {
    const [low, high] = usual.map((end) => words.amount(end, unit));
    const keep = button(words.say("numberKeep", { value: words.amount(typed, unit) }), () => {
      confirmed = typed;
      control.form.requestSubmit();
    });
    const nearest = offer(typed < usual[0] ? usual[0] : usual[1]);
    fill(feedback, words.say("numberOutside", { low, high }), row(nearest, keep));
  };
  const read = () => {
    const { value, readings } = readNumber(control.value.replace(words.unit(unit) ?? "", ""), words.language, unit);
    if (usual && value !== confirmed && (value < usual[0] || value > usual[1])) return askAbout(value);
    if (value !== undefined) return value;
    control.setAttribute("aria-invalid", "true");
    if (readings.length) fill(feedback, words.say("numberWhich"), row(readings.map(offer)));
    else fill(feedback, words.say("numberNeeded", { example: words.number(1250.5) }));
  };
  control.addEventListener("input", clearFeedback);
  if (value != null) write(value);
  return { control, feedback, read, write };
}

function levelField(words, { name, levels }, value) {
  const choices = levels.map((level) => html("option", { selected: level === value }, words.level(name, level)));
  const control = html("select", { "aria-label": words.say("requirementValue") }, choices);
  return { control, feedback: null, read: () => levels[control.selectedIndex] };
}

// Builds the field that suits an attribute: a menu of levels, or a number.
export function valueField(words, subject, value) {
  if (subject.levels) return levelField(words, subject, value);
  const { unit, usual } = subject;
  const placeholder = subject.range?.map((end) => words.amount(end)).join("–");
  return numberField(words, { label: words.say("requirementValue"), unit, value, placeholder, usual });
}

// Builds a slider with round steps that stays in sync with a number field.
export function slider(words, field, { label, unit, range: [low, high] }) {
  const step = 10 ** Math.floor(Math.log10((high - low) / 20 || 1));
  const [min, max] = [Math.ceil(low / step), Math.ceil(high / step)].map((end) => Number((end * step).toPrecision(12)));
  const control = html("input", { type: "range", min, max, step, "aria-label": words.say("slider", { name: label }) });
  const speak = () => control.setAttribute("aria-valuetext", words.amount(control.valueAsNumber, unit));
  const follow = () => {
    control.value = readNumber(field.control.value, words.language, unit).value ?? control.value;
    speak();
  };
  control.addEventListener("input", () => {
    field.write(control.valueAsNumber);
    speak();
  });
  field.control.addEventListener("input", follow);
  control.value = (min + max) / 2;
  follow();
  return control;
}

function withAsciiDigits(text, locale) {
  const digits = [...new Intl.NumberFormat(locale, { useGrouping: false }).format(9876543210)].reverse();
  return [...text].map((sign) => (digits.includes(sign) ? digits.indexOf(sign) : sign)).join("");
}

// Parses a number that is written exactly as the locale would print it, or returns null.
function parseInLocale(text, locale) {
  const format = new Intl.NumberFormat(locale, { useGrouping: "always" });
  const decimal = format.formatToParts(0.5).find((part) => part.type === "decimal").value;
  const [whole, fraction = "", ...more] = text.split(decimal);
  if (more.length || /\D/.test(fraction)) return null;
  const digits = whole.replace(SEPARATORS, "");
  const grouped = withAsciiDigits(format.format(Number(digits)), locale).replace(GROUP_SPACES, "");
  return whole === digits || whole === grouped ? Number(`${digits}.${fraction}`) : null;
}

// Returns both readings of the last separator: as a decimal mark, and as a thousands separator.
function possibleReadings(text) {
  const parts = text.split(SEPARATORS);
  return [Number(`${parts.slice(0, -1).join("")}.${parts.at(-1)}`), Number(parts.join(""))];
}

// Parses a typed number. Returns `{value}` if it is unambiguous, and otherwise `{readings}`, which may be empty.
export function readNumber(typed, locale, unit) {
  const bare = typed
    .toLowerCase()
    .replace(unit?.toLowerCase() ?? "", "")
    .replace(/\p{Sc}|\p{Cf}/gu, "");
  const [, minus, text] = /^([-−]?)(.*)$/s.exec(withAsciiDigits(bare, locale).replace(GROUP_SPACES, ""));
  if (!/^\d*$/.test(text.replace(SEPARATORS, "")) || !/\d/.test(text) || text.length > 24) return { readings: [] };
  const sign = minus ? -1 : 1;
  const value = parseInLocale(text, locale);
  // No locale prints one and a half as 1.500, so whoever types that may mean thousands.
  const looksLikeThousands = /^[1-9]\d{0,2}\D\d\d0$/.test(text) && value < 1000;
  if (value !== null && !looksLikeThousands) return { value: sign * value };
  return { readings: [...new Set(possibleReadings(text))].map((reading) => sign * reading) };
}
