// A must-have or a wish by ordinary controls: pick what, how, and a value.

import { change } from "./actions.js";
import { fill, form, html } from "./dom.js";
import { valueField } from "./fields.js";
import { subjectOf } from "./problem.js";
import { comparisonInWords, OPERATORS } from "./rules.js";

function operatorsFor({ levels, prefer }) {
  if (levels) return ["==", "!="];
  return prefer === "low" ? ["<=", ">="] : [">=", "<="];
}

// Only a help: if the look-up fails, the server still refuses what is impossible.
async function greyImpossible(app, { name, levels }, select) {
  const left = (await app.get("/possible").catch(() => null))?.[name];
  if (!left) return;
  levels.forEach((level, at) => (select.options[at].disabled = !left.includes(level)));
}

export function requirementForm(app) {
  const { words, problem } = app;
  const numeric = problem.criteria.filter((criterion) => criterion.range && criterion.is_column);
  const names = new Set([...numeric.map(({ name }) => name), ...problem.choosable]);
  const subjects = [...names].map((name) => subjectOf(words, name));
  if (!subjects.length) return null;

  const select = (key, ...options) => html("select", { "aria-label": words.say(key) }, options);
  const option = (value, text) => html("option", { value }, text);
  const what = select(
    "requirementWhat",
    subjects.map(({ name, label }) => option(name, label)),
  );
  const how = select("requirementHow");
  const strength = select(
    "strength",
    option("/requirements", words.say("strengthMust")),
    option("/wishes", words.say("strengthNice")),
  );
  const slot = html("div", { class: "slot" });
  let subject, field;

  function pickSubject() {
    subject = subjects[what.selectedIndex];
    field = valueField(words, subject);
    fill(
      how,
      operatorsFor(subject).map((operator) => option(operator, words.say(OPERATORS[operator]))),
    );
    fill(slot, field.control, field.doubt);
  }

  function submit() {
    const rule = { name: subject.name, operator: how.value, value: field.read() };
    if (rule.value === undefined) return;
    const news = words.say("noted", { what: comparisonInWords(words, rule) });
    const body = strength.value === "/requirements" ? { ...rule, replace: true } : rule;
    change(app, ["POST", strength.value, body], { news });
  }

  what.addEventListener("change", () => {
    pickSubject();
    if (subject.levels) greyImpossible(app, subject, field.control);
  });
  pickSubject();
  const add = html("button", {}, words.say("requirementAdd"));
  return form(submit, html("div", { class: "requirement" }, what, how, slot, strength, add));
}
