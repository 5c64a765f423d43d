// Controls for a value. Each has its `control`, its `doubt` to show below, and `read()`.

import { button, fill, html, row } from "./dom.js";
import { readNumber } from "./numbers.js";

// Where the text is no number or could be two, `read` asks, and gives undefined. A reply submits the form again.
export function numberField(words, { label, unit, value, placeholder }) {
  const doubt = html("div", { class: "doubt", role: "status" });
  const control = html("input", { "aria-label": label, inputmode: "decimal", autocomplete: "off", placeholder });
  const write = (number) => {
    control.value = words.number(number, { maximumFractionDigits: 10, useGrouping: "min2" });
    clearDoubt();
  };
  const clearDoubt = () => {
    fill(doubt);
    control.removeAttribute("aria-invalid");
  };
  const offer = (reading) =>
    button(words.amount(reading, unit), () => {
      write(reading);
      control.form.requestSubmit();
    });
  const read = () => {
    const { value, readings } = readNumber(control.value, words.language, unit);
    if (value !== undefined) return value;
    control.setAttribute("aria-invalid", "true");
    if (readings.length) fill(doubt, words.say("numberWhich"), row(readings.map(offer)));
    else fill(doubt, words.say("numberNeeded", { example: words.number(1250.5) }));
  };
  control.addEventListener("input", clearDoubt);
  if (value != null) write(value);
  return { control, doubt, read, write };
}

function levelField(words, { name, levels }, value) {
  const choices = levels.map((level) => html("option", { selected: level === value }, words.level(name, level)));
  const control = html("select", { "aria-label": words.say("requirementValue") }, choices);
  return { control, doubt: null, read: () => levels[control.selectedIndex] };
}

export function valueField(words, subject, value) {
  if (subject.levels) return levelField(words, subject, value);
  const placeholder = subject.range?.map((end) => words.amount(end)).join("–");
  return numberField(words, { label: words.say("requirementValue"), unit: subject.unit, value, placeholder });
}

// Moves in round steps, and keeps in step with a number field.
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
