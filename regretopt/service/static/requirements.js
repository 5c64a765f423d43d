// Requirements by ordinary controls: pick what, how, and a value.

import { button, html } from "./dom.js";
import { OPERATORS } from "./words.js";

export function requirements(words, state, { add, remove, possible }) {
  const { criteria, choosable } = words.problem;
  const criterionOf = (name) => criteria.find((criterion) => criterion.name.toLowerCase() === name.toLowerCase());
  const subjects = [
    ...criteria.filter((criterion) => criterion.range && criterion.is_column),
    ...choosable.map((name) => ({ name, label: criterionOf(name)?.label ?? words.name(name) })),
  ];
  const choices = (labels) => labels.map((label, at) => html("option", { value: at }, label));
  const what = html("select", { "aria-label": words.say("requirementWhat"), onchange: () => refresh() }, choices(subjects.map(({ label }) => label)));
  const how = html("select", { "aria-label": words.say("requirementHow") });
  let field = html("input");
  let levels = null;

  async function refresh() {
    const subject = subjects[what.value];
    const operators = !subject.range ? ["==", "!="] : subject.prefer === "low" ? ["<=", ">="] : [">=", "<="];
    how.replaceChildren(...operators.map((value) => html("option", { value }, words.say(OPERATORS[value]))));
    levels = subject.range ? null : words.problem.attributes[subject.name];
    const label = { "aria-label": words.say("requirementValue"), required: true };
    const next = levels
      ? html("select", label, choices(levels.map((level) => words.level(subject.name, level))))
      : html("input", { ...label, type: "number", step: "any", placeholder: subject.range.map((end) => words.amount(end)).join("–") });
    field.replaceWith(next);
    field = next;
    if (!levels || !state.can_undo) return;
    const [own, left] = [levels, (await possible())?.[subject.name]];
    for (const choice of left ? next.options : []) choice.disabled = !left.includes(own[choice.value]);
    if (next.selectedOptions[0]?.disabled) next.value = [...next.options].find((choice) => !choice.disabled)?.value;
  }

  function submit(event) {
    event.preventDefault();
    add({ name: subjects[what.value].name, operator: how.value, value: levels ? levels[field.value] : field.valueAsNumber });
  }

  const form = html("form", { class: "requirement", onsubmit: submit }, what, how, field, html("button", {}, words.say("requirementAdd")));
  if (subjects.length) refresh();
  const chip = (rule) =>
    button(`${words.rule(rule)} ✕`, () => remove(rule), { "aria-label": words.say("requirementRemove", { rule: words.rule(rule) }) });
  return html(
    "section",
    { class: "panel" },
    html("h4", {}, words.say("requirementsTitle")),
    html("div", { class: "chips" }, state.requirements.map(chip)),
    subjects.length > 0 && form,
  );
}
