// A build on a card, as a parts list. For an optimisation model, its decisions.

import { button, disclosure, html } from "./dom.js";
import { criterionOf } from "./problem.js";

const MOST_AT_FIRST = 14;
const FIRST_OF_MANY = 5;

// A row of parts leads to its group in the configurator.
function partRow(app, line, at) {
  const { words, problem } = app;
  const isFeatures = line.parts.length > 0;
  const canChange = problem.has_parts && (isFeatures || Object.hasOwn(problem.attributes, line.name));
  const value = isFeatures && !line.parts[at].length ? words.say("buildNone") : words.cell(line, at);
  const content = [
    html("span", { class: "name" }, line.label),
    html("span", { class: "what" }, value, line.details[at] && html("small", {}, line.details[at])),
  ];
  if (!canChange) return html("div", { class: "part-row" }, content);
  return button(content, () => app.go("build", line.name), { class: "part-row" });
}

export function partsOnCard(app, { lines }, at, { whole }) {
  const { words, problem } = app;
  const parts = lines.filter((line) => line.parts.length > 0 || !criterionOf(problem, line.name));
  const rows = parts.map((line, place) => [
    line.group && line.group !== parts[place - 1]?.group && html("h4", {}, line.group),
    partRow(app, line, at),
  ]);
  const first = rows.length > MOST_AT_FIRST ? FIRST_OF_MANY : rows.length;
  const title = problem.has_parts ? (whole ? "buildParts" : "buildDiffering") : "buildDecisions";
  return [
    rows.length > 0 && html("h4", {}, words.say(title)),
    rows.slice(0, first),
    first < rows.length && disclosure(words.say("buildMoreRows", { count: rows.length - first }), rows.slice(first)),
  ];
}
