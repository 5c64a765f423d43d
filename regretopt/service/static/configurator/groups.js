// Draws a group of parts on the configurator's screen: what is chosen, and the parts to pick from.

import { button, fill, html, muted } from "../shared/dom.js";
import { partInWords, partName } from "../shared/statements.js";
import { changeNote } from "./changes.js";
import { repairMenu } from "./repairs.js";

export const partId = ({ name, value }) => JSON.stringify([name, value]);
export const groupId = (name) => `group ${name}`;

const badge = (text, kind = "") => html("span", { class: `badge ${kind}` }, text);

function statusBadge(words, part) {
  if (part.picked) return badge(words.say("buildPicked"), "picked");
  if (part.in_best_guess) return badge(words.say("buildSuggested"));
  if (!part.possible) return html("span", { class: "why" }, words.say("buildWhyNot"));
  return part.refused && badge(words.say("buildLeftOut"));
}

// Builds the entry of an infeasible part, which expands to show why and what would allow it.
function impossiblePart(screen, part, content, id) {
  const { app } = screen;
  const answer = html("div", { "aria-live": "polite" });
  async function toggle({ currentTarget: control }) {
    const opens = control.getAttribute("aria-expanded") === "false";
    control.setAttribute("aria-expanded", String(opens));
    fill(answer, opens && muted(app.words.say("loading")));
    if (!opens) return;
    const remedies = await app.get("/remedies", { name: part.name, value: part.value }).catch((failure) => failure);
    if (control.getAttribute("aria-expanded") === "false") return;
    // Either way, the screen is out of date.
    if (remedies?.possible || remedies?.retry === false) return screen.refresh(id);
    const pick = (body, what) => screen.pick(body, what, id);
    fill(answer, remedies.wanted ? repairMenu(app, remedies, pick) : muted(app.words.say("buildNoReason")));
    answer.scrollIntoView({ block: "nearest" });
  }
  return [button(content, toggle, { class: "part impossible", "aria-expanded": "false", "data-id": id }), answer];
}

function partEntry(screen, group, part) {
  const { words } = screen.app;
  const [name, id] = [partName(words, part), partId(part)];
  const content = [
    html("span", { class: "what" }, name, part.usual && html("small", { class: "usual" }, words.say("buildUsual"))),
    statusBadge(words, part),
    part.label && part.price != null && html("span", { class: "cost" }, screen.surcharge(part.price)),
  ];
  if (!part.possible) return html("li", {}, impossiblePart(screen, part, content, id));
  const what = partInWords(words, group, part);
  const body = { name: part.name, value: part.value };
  const press = () => (part.picked ? screen.takeBack(part.picked, what, id) : screen.pick(body, what, id));
  const without = words.say("buildWithout", { part: name });
  const leaveOut = () => screen.pick({ name: part.name, value: false }, without, id);
  const canLeaveOut = !group.is_alternative && part.label && part.in_best_guess && !part.picked;
  return html(
    "li",
    {},
    button(content, press, { class: "part", "aria-pressed": String(Boolean(part.picked)), "data-id": id }),
    canLeaveOut && button(without, leaveOut, { class: "quiet" }),
  );
}

// Lists an open group's parts, with each family under its own heading.
function partList(screen, group) {
  const runs = [];
  for (const part of group.parts) {
    if (!runs.length || runs.at(-1).family !== part.family) runs.push({ family: part.family, parts: [] });
    runs.at(-1).parts.push(part);
  }
  const left = group.total - group.parts.length;
  const more = () => screen.showMoreOf(group);
  return html(
    "div",
    { class: group.is_alternative ? "part-list" : "part-list several" },
    Boolean(group.fee) && muted(screen.app.words.say("buildFee", { amount: screen.money(group.fee) })),
    runs.map(({ family, parts }) => [
      family && html("h4", {}, family),
      html(
        "ul",
        {},
        parts.map((part) => partEntry(screen, group, part)),
      ),
    ]),
    left > 0 && button(screen.app.words.say("buildMoreRows", { count: left }), more, { class: "quiet" }),
  );
}

// Builds one group: a summary of the chosen parts and, if it is open, all the parts to pick from.
export function groupOfParts(screen, group) {
  const { words } = screen.app;
  const { chosen } = group;
  const isOpen = group.parts.length > 0;
  const isSwitch = !group.is_alternative && group.total === 1 && chosen.every(({ label }) => label === group.label);
  const names = isSwitch ? words.amount(chosen.length > 0) : chosen.map((part) => partName(words, part)).join(", ");
  const isNext = screen.nextGroup?.name === group.name;
  const isPriced = group.price != null && chosen.some((part) => part.label);
  const summary = [
    html("span", { class: "name" }, group.label, isNext && html("small", { class: "next" }, words.say("buildNextMark"))),
    html(
      "span",
      { class: chosen.some((part) => part.label) ? "what" : "what empty" },
      names || words.say("buildNone"),
      chosen.some((part) => part.picked) && badge(words.say("buildPicked"), "picked"),
      chosen.length === 1 && chosen[0].family && html("small", {}, chosen[0].family),
      changeNote(screen, group),
    ),
    html("span", { class: "cost" }, isPriced && screen.surcharge(group.price)),
  ];
  const attributes = { "aria-expanded": String(isOpen), "data-id": groupId(group.name) };
  return html(
    "div",
    { class: "part-group" },
    html(
      "h3",
      {},
      button(summary, () => screen.toggle(group), attributes),
    ),
    isOpen && partList(screen, group),
  );
}
