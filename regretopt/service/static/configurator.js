// The screen on which a customer picks parts. It redraws in place, so that they keep their spot in a long list.

import { retraction } from "./actions.js";
import { groupId, groupOfParts } from "./configurator-groups.js";
import { Stock } from "./configurator-stock.js";
import { button, disclosure, fill, heading, html, muted } from "./dom.js";
import { claimInWords } from "./parts-words.js";
import { criterionOf, isPrice } from "./problem.js";
import { requirementForm } from "./requirements.js";

const TYPING_PAUSE_MS = 250;

class Configurator {
  #stock;
  #build;
  #turn = 0;
  #list = html("div", { class: "part-groups" });
  #sidebar = html("div", { class: "sidebar" });
  #total = html("strong");
  #news = html("span", { class: "muted" });
  #buttons = html("div", { class: "row" });
  #root;

  constructor(app) {
    this.app = app;
    this.#stock = new Stock(app);
  }

  async open(group) {
    const { words } = this.app;
    let timer;
    const oninput = ({ target }) => {
      clearTimeout(timer);
      this.#stock.search(target.value.trim());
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
    if (group) this.#stock.toggle({ name: group, parts: [] });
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

  // Browsing changes nothing, so it need not wait for its turn. If it fails, it is tried the careful way.
  refresh(focus) {
    return this.#redraw(focus).catch(() => this.app.run(() => this.#redraw(focus)));
  }

  async toggle(group) {
    this.#stock.toggle(group);
    await this.refresh(groupId(group.name));
    this.#control(groupId(group.name))?.scrollIntoView({ block: "nearest" });
  }

  showMoreOf(group) {
    const last = group.parts.at(-1);
    this.#stock.moreOf(group);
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
      this.app.frame.tell(null);
      fill(this.#news, news);
    });
  }

  #control(id) {
    return [...this.#root.querySelectorAll("[data-id]")].find((control) => control.dataset.id === id);
  }

  async #redraw(focus) {
    const turn = ++this.#turn;
    this.#list.setAttribute("aria-busy", "true");
    const settle = () => turn === this.#turn && this.#list.removeAttribute("aria-busy");
    const build = await this.#stock.fetch().finally(settle);
    if (turn !== this.#turn) return;
    this.#build = build;
    fill(this.#list, this.#groups());
    fill(this.#sidebar, this.#qualities(), this.#choices());
    fill(this.#total, build.price && `${build.price.label} ${this.money(build.price.value)}`);
    fill(this.#news, this.#stock.query && this.app.words.say("buildFound", { count: this.#matches() }));
    fill(this.#buttons, this.#ways());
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
      this.#stock.moreGroups();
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

  #ways() {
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
