// The screen on which a customer picks parts, group by group.

import { requirementForm, retraction } from "../interview/actions.js";
import { button, disclosure, fill, heading, html, muted } from "../shared/dom.js";
import { TYPING_PAUSE_MS } from "../shared/fields.js";
import { claimInWords, partName } from "../shared/statements.js";
import { criterionOf, isPrice } from "../shared/wording.js";
import { repairMenu } from "./repairs.js";

const PAGE_SIZE = 50;
const MATCHES_PER_GROUP = 8;

// The configurator's screen. It redraws in place, so that the customer keeps their position in a long list.
class Configurator {
  #parts;
  #build;
  #generation = 0;
  #list = html("div", { class: "part-groups" });
  #sidebar = html("div", { class: "sidebar" });
  #total = html("strong");
  #news = html("span", { class: "muted" });
  #buttons = html("div", { class: "row" });
  #root;

  constructor(app) {
    this.app = app;
    this.#parts = new PartsQuery(app);
  }

  async open(group) {
    const { words } = this.app;
    let timer;
    const oninput = ({ target }) => {
      clearTimeout(timer);
      this.#parts.search(target.value.trim());
      timer = setTimeout(() => this.refresh(), TYPING_PAUSE_MS);
    };
    const label = words.say("buildSearch");
    const main = html(
      "div",
      {},
      heading(words.say("buildTitle")),
      muted(words.say("buildIntro")),
      html("input", { type: "search", "aria-label": label, placeholder: label, maxlength: 100, oninput }),
      this.#list,
    );
    const status = html("p", { role: "status" }, this.#total, this.#news);
    const bar = html("div", { class: "build-bar" }, status, this.#buttons);
    this.#root = html("div", { class: "configurator" }, html("div", { class: "layout" }, main, this.#sidebar), bar);
    if (group) this.#parts.toggle({ name: group, parts: [] });
    await this.#redraw();
    if (group) setTimeout(() => this.#control(groupId(group))?.focus());
    return this.#root;
  }

  money(amount) {
    return this.app.words.amount(Math.round(amount * 1e4) / 1e4, this.#build.price?.unit);
  }

  surcharge(amount) {
    if (amount < 0) return this.money(amount);
    return this.app.words.say(amount ? "buildExtra" : "buildIncluded", { amount: this.money(amount) });
  }

  // Redraws without locking the screen. If that fails, it is run again as an action, which reports the failure.
  refresh(focus) {
    return this.#redraw(focus).catch(() => this.app.run(() => this.#redraw(focus)));
  }

  async toggle(group) {
    this.#parts.toggle(group);
    await this.refresh(groupId(group.name));
    this.#control(groupId(group.name))?.scrollIntoView({ block: "nearest" });
  }

  showMoreOf(group) {
    const last = group.parts.at(-1);
    this.#parts.moreOf(group);
    return this.refresh(JSON.stringify([last.name, last.value]));
  }

  pick(body, what, focus) {
    return this.#change(["POST", "/picks", body], this.app.words.say("buildNoted", { what }), focus);
  }

  takeBack(about, what, focus, kind = "requirement") {
    return this.#change(retraction({ kind, about }), this.app.words.say("tookBack", { what }), focus);
  }

  #change(request, news, focus) {
    return this.app.run(async () => {
      await this.app.send(...request);
      await this.#redraw(focus);
      this.app.frame.announce(null);
      fill(this.#news, news);
    });
  }

  #control(id) {
    return [...this.#root.querySelectorAll("[data-id]")].find((control) => control.dataset.id === id);
  }

  async #redraw(focus) {
    const generation = ++this.#generation;
    this.#list.setAttribute("aria-busy", "true");
    const settle = () => generation === this.#generation && this.#list.removeAttribute("aria-busy");
    const build = await this.#parts.fetch().finally(settle);
    if (generation !== this.#generation) return;
    this.#build = build;
    fill(this.#list, this.#groups());
    fill(this.#sidebar, this.#qualities(), this.#choices());
    fill(this.#total, build.price && `${build.price.label} ${this.money(build.price.value)}`);
    fill(this.#news, this.#parts.query && this.app.words.say("buildFound", { count: this.#matches() }));
    fill(this.#buttons, this.#navigation());
    if (!focus) return;
    const control = this.#control(focus);
    (control && !control.disabled ? control : this.#root.querySelector("h2")).focus({ preventScroll: true });
  }

  #matches() {
    return this.#build.groups.reduce((sum, group) => sum + group.total, 0);
  }

  #groups() {
    const { words } = this.app;
    const { groups, total } = this.#build;
    const more = () => {
      this.#parts.moreGroups();
      this.refresh(groupId(groups.at(-1).name));
    };
    const entry = (group, at) => [
      group.heading && group.heading !== groups[at - 1]?.heading && html("h3", { class: "label" }, group.heading),
      groupOfParts(this, group),
    ];
    if (!total) return muted(words.say("buildNoMatch"));
    const count = total - groups.length;
    return [groups.map(entry), count > 0 && button(words.say("buildMoreRows", { count }), more)];
  }

  #qualities() {
    const { words, problem, state } = this.app;
    const lines = state.recommendation?.lines ?? [];
    const shown = lines.filter(({ name }) => criterionOf(problem, name) && !isPrice(problem, name));
    const entry = (line) =>
      html(
        "div",
        { class: "part-row" },
        html("span", { class: "name" }, line.label),
        html("span", { class: "what" }, words.cell(line, 0)),
      );
    const title = html("h3", { class: "label" }, words.say("buildQualities"));
    return shown.length > 0 && html("div", { class: "panel" }, title, shown.map(entry));
  }

  #choices() {
    const { words } = this.app;
    const chip = (claim) => {
      const rule = claimInWords(this.app, claim);
      const kind = claim.kind === "ruled_out" ? "answer" : "requirement";
      const remove = () => this.takeBack(claim.about, rule, "undo", kind);
      return button(rule, remove, { "aria-label": words.say("requirementRemove", { rule }) });
    };
    return html(
      "div",
      { class: "panel" },
      html("h3", { class: "label" }, words.say("buildChoices")),
      html("div", { class: "chips removable" }, this.#build.choices.map(chip)),
      disclosure(words.say("requirementOpen"), requirementForm(this.app)),
    );
  }

  #navigation() {
    const { words, state } = this.app;
    const undo = () => this.#change(["POST", "/undo", { revision: state.revision }], words.say("undidStep"), "undo");
    return [
      button(words.say("undo"), undo, { disabled: !state.can_undo, "data-id": "undo" }),
      state.question && button(words.say("buildAsk"), () => this.app.go("question")),
      button(words.say("buildDone"), () => this.app.go("results"), { class: "primary" }),
    ];
  }
}

export const configuratorScreen = (app, group) => new Configurator(app).open(group);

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
    const remedies = await app.get("/remedies", { name: part.name, value: part.value }).catch(() => null);
    if (control.getAttribute("aria-expanded") === "false") return;
    if (remedies?.possible) return screen.refresh(id);
    const pick = (body, what) => screen.pick(body, what, id);
    fill(answer, remedies ? repairMenu(app, remedies, pick) : muted(app.words.say("buildNoReason")));
    answer.scrollIntoView({ block: "nearest" });
  }
  return [button(content, toggle, { class: "part impossible", "aria-expanded": "false", "data-id": id }), answer];
}

function partEntry(screen, group, part) {
  const { words } = screen.app;
  const [name, id] = [partName(words, part), JSON.stringify([part.name, part.value])];
  const content = [
    html("span", { class: "what" }, name),
    statusBadge(words, part),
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

const groupId = (name) => `group ${name}`;

// Builds one group: a summary of the chosen parts and, if it is open, all the parts to pick from.
function groupOfParts(screen, group) {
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
    html(
      "h3",
      {},
      button(summary, () => screen.toggle(group), attributes),
    ),
    isOpen && partList(screen, group),
  );
}

// Tracks the search text and the open groups, and fetches the parts that are on show.
class PartsQuery {
  query = "";
  groupCount = PAGE_SIZE;
  // How many parts to show of each group that the person opened or closed.
  partCounts = new Map();
  #app;

  constructor(app) {
    this.#app = app;
  }

  search(query) {
    Object.assign(this, { query, groupCount: PAGE_SIZE, partCounts: new Map() });
  }

  // Sets how many parts a group shows. Only one group is open at a time, except among the results of a search.
  show(name, count) {
    if (!this.query) this.partCounts.clear();
    this.partCounts.set(name, count);
  }

  toggle({ name, parts }) {
    this.show(name, parts.length ? 0 : PAGE_SIZE);
  }

  moreOf({ name, parts }) {
    this.show(name, parts.length + PAGE_SIZE);
  }

  moreGroups() {
    this.groupCount += PAGE_SIZE;
  }

  #page(parameters) {
    return this.#app.get(`/parts?${new URLSearchParams({ q: this.query, ...parameters })}`);
  }

  async fetch() {
    const first = { size: PAGE_SIZE, part_size: this.query ? MATCHES_PER_GROUP : 0 };
    const build = await this.#page(first);
    for (let offset = PAGE_SIZE; offset < Math.min(this.groupCount, build.total); offset += PAGE_SIZE) {
      build.groups.push(...(await this.#page({ ...first, offset })).groups);
    }
    for (const group of build.groups.filter(({ name }) => this.partCounts.has(name))) {
      group.parts = [];
      for (let at = 0; at < Math.min(this.partCounts.get(group.name), group.total); at += PAGE_SIZE) {
        const { groups } = await this.#page({ group: group.name, part_offset: at, part_size: PAGE_SIZE });
        group.parts.push(...groups.flatMap(({ parts }) => parts));
      }
    }
    return build;
  }
}
