// One group of parts: what the build has of it, and when it is open, all there is to pick.

import { remediesOf } from "./configurator-remedies.js";
import { button, fill, html, muted } from "./dom.js";
import { partName } from "./parts-words.js";

const badge = (text, kind = "") => html("span", { class: `badge ${kind}` }, text);

function standing(words, part) {
  if (part.picked) return badge(words.say("buildPicked"), "picked");
  if (part.in_best_guess) return badge(words.say("buildSuggested"));
  if (!part.possible) return html("span", { class: "why" }, words.say("buildWhyNot"));
  return part.refused && badge(words.say("buildLeftOut"));
}

function impossiblePart(screen, part, content, id) {
  const { app } = screen;
  const answer = html("div", { "aria-live": "polite" });
  async function toggle({ currentTarget: control }) {
    const opens = control.getAttribute("aria-expanded") === "false";
    control.setAttribute("aria-expanded", String(opens));
    fill(answer, opens && muted(app.words.say("loading")));
    if (!opens) return;
    const remedies = await app.get("/remedies", { name: part.name, value: part.value }).catch(() => null);
    if (control.getAttribute("aria-expanded") === "false") return;
    if (remedies?.possible) return screen.refresh(id);
    const pick = (body, what) => screen.pick(body, what, id);
    fill(answer, remedies ? remediesOf(app, remedies, pick) : muted(app.words.say("buildNoReason")));
    answer.scrollIntoView({ block: "nearest" });
  }
  return [button(content, toggle, { class: "part impossible", "aria-expanded": "false", "data-id": id }), answer];
}

function partEntry(screen, group, part) {
  const { words } = screen.app;
  const [name, id] = [partName(words, part), JSON.stringify([part.name, part.value])];
  const content = [
    html("span", { class: "what" }, name),
    standing(words, part),
    part.label && part.price != null && html("span", { class: "cost" }, screen.surcharge(part.price)),
  ];
  if (!part.possible) return html("li", {}, impossiblePart(screen, part, content, id));
  const what = name === group.label ? name : words.say("buildPartOf", { group: group.label, part: name });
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

// Parts of one family stand together under its name.
function shelf(screen, group) {
  const runs = [];
  for (const part of group.parts) {
    if (!runs.length || runs.at(-1).family !== part.family) runs.push({ family: part.family, parts: [] });
    runs.at(-1).parts.push(part);
  }
  const left = group.total - group.parts.length;
  const more = () => screen.showMoreOf(group);
  return html(
    "div",
    { class: group.is_alternative ? "shelf" : "shelf several" },
    runs.map(({ family, parts }) => [
      family && html("h4", {}, family),
      html("ul", {}, parts.map((part) => partEntry(screen, group, part))),
    ]),
    left > 0 && button(screen.app.words.say("buildMoreRows", { count: left }), more, { class: "quiet" }),
  );
}

export const groupId = (name) => `group ${name}`;

export function groupOfParts(screen, group) {
  const { words } = screen.app;
  const { chosen } = group;
  const isOpen = group.parts.length > 0;
  const isSwitch = !group.is_alternative && group.total === 1 && chosen.every(({ label }) => label === group.label);
  const names = isSwitch ? words.amount(chosen.length > 0) : chosen.map((part) => partName(words, part)).join(", ");
  const priced = chosen.filter((part) => part.label && part.price != null);
  const cost = priced.reduce((sum, { price }) => sum + price, 0);
  const summary = [
    html("span", { class: "name" }, group.label),
    html(
      "span",
      { class: chosen.some((part) => part.label) ? "what" : "what empty" },
      names || words.say("buildNone"),
      chosen.some((part) => part.picked) && badge(words.say("buildPicked"), "picked"),
      chosen.length === 1 && chosen[0].family && html("small", {}, chosen[0].family),
    ),
    html("span", { class: "cost" }, priced.length > 0 && screen.surcharge(cost)),
  ];
  const attributes = { "aria-expanded": String(isOpen), "data-id": groupId(group.name) };
  return html(
    "div",
    { class: "part-group" },
    html("h3", {}, button(summary, () => screen.toggle(group), attributes)),
    isOpen && shelf(screen, group),
  );
}
