// Says what a pick changed in the rest of the build, and whether each change was forced or is only a suggestion.

import { disclosure, html, muted } from "../shared/dom.js";

const ROWS_BEFORE_FOLD = 4;
const CAUSES = { rule: "buildForced", suggestion: "buildResuggested" };
const EXPLANATIONS = { rule: "buildForcedWhy", suggestion: "buildResuggestedWhy" };

function movesInWords(words, { label, before, after }) {
  const [from, to] = [before, after].map((parts) => words.list(parts.map((part) => part.label)));
  if (from && to) return words.say("buildInstead", { from, to });
  if ((from || to) === label) return words.amount(Boolean(to));
  return words.say(to ? "buildAdded" : "buildRemoved", { part: from || to });
}

// Builds the note under a group's parts that says that the last pick changed them.
export function changeNote({ app, changed }, group) {
  const change = changed?.groups.find(({ name }) => name === group.name);
  return change && html("small", { class: `moved ${change.cause}` }, app.words.say(CAUSES[change.cause]));
}

// Lists the last pick's changes under their causes.
export function changeList(screen) {
  const { words } = screen.app;
  const entry = (change) =>
    html(
      "div",
      { class: "part-row" },
      html("span", { class: "name" }, change.label),
      Boolean(change.price) && html("span", { class: "cost" }, screen.surcharge(change.price)),
      html("span", { class: "what" }, movesInWords(words, change)),
    );
  const section = ([cause, key]) => {
    const own = screen.changed.groups.filter((change) => change.cause === cause);
    const title = [html("h4", { class: `moved ${cause}` }, words.say(key)), muted(words.say(EXPLANATIONS[cause]))];
    const rows = own.map(entry);
    const folded = rows.length > ROWS_BEFORE_FOLD + 1 ? rows.splice(ROWS_BEFORE_FOLD) : [];
    const more = folded.length > 0 && disclosure(words.say("buildMoreRows", { count: folded.length }), folded);
    return own.length > 0 && html("div", { class: cause }, title, rows, more);
  };
  return html("div", { class: "changes" }, Object.entries(CAUSES).map(section));
}
