// The screen on which a customer picks parts, group by group.

import { requirementForm, retraction, undoneInWords } from "../interview/actions.js";
import { request } from "../shared/client.js";
import { button, disclosure, fill, heading, html, muted, row } from "../shared/dom.js";
import { TYPING_PAUSE_MS } from "../shared/fields.js";
import {
  claimInWords,
  isBudget,
  partInWords,
  questionNumber,
  ruleInWords,
  statementInWords,
} from "../shared/statements.js";
import { criterionOf, isPrice } from "../shared/wording.js";
import { changeList } from "./changes.js";
import { groupId, groupOfParts, partId } from "./groups.js";
import { PartsQuery } from "./query.js";

// The kinds of step that can be made on this screen, and so can be undone here without a warning.
const OWN_STEPS = ["requirement", "wish", "retraction"];

// The configurator's screen. It redraws in place, so that the customer keeps their position in a long list.
class Configurator {
  // What the last step changed in the rest of the build, if that step was a pick.
  changed = null;
  #parts;
  #build;
  #orderVersion;
  #generation = 0;
  #notices = html("div", { role: "status", class: "build-notices" });
  #list = html("div", { class: "part-groups" });
  #sidebar = html("div", { class: "sidebar" });
  #total = html("strong");
  #left = html("span", { class: "left" });
  #figures = html("span", { class: "figures" });
  #news = html("span", { class: "muted" });
  #steps = html("div", { class: "steps" });
  #intro = muted();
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
      this.#intro,
      this.#notices,
      html("input", { type: "search", "aria-label": label, placeholder: label, maxlength: 100, oninput }),
      this.#list,
    );
    const status = html("p", { role: "status" }, this.#total, this.#left, this.#figures, this.#news);
    const bar = html("div", { class: "build-bar" }, status, this.#steps, this.#buttons);
    this.#root = html("div", { class: "configurator" }, html("div", { class: "layout" }, main, this.#sidebar), bar);
    await this.#expand(group, { hasNewState: true });
    if (group) setTimeout(() => this.#control(groupId(group))?.focus());
    return this.#root;
  }

  get nextGroup() {
    return this.#build.next_group;
  }

  // Draws the screen with this group open, and with as many groups as it takes to reach it.
  async #expand(name, options) {
    if (name) this.#parts.toggle({ name, parts: [] });
    await this.#redraw(null, options);
    const isOutOfReach = () => this.#build.order && this.#parts.groupCount < this.#build.total;
    while (name && !this.#control(groupId(name)) && isOutOfReach()) {
      this.#parts.moreGroups();
      await this.#redraw(null, options);
    }
  }

  #goTo({ name }) {
    return this.app.run(async () => {
      await this.#expand(name);
      this.#control(groupId(name))?.focus({ preventScroll: true });
      this.#control(groupId(name))?.scrollIntoView({ block: "start" });
    });
  }

  money(amount) {
    return this.app.words.amount(Math.round(amount * 1e4) / 1e4, this.#build.price?.unit);
  }

  surcharge(amount) {
    return this.app.words.surcharge(amount, this.#build.price?.unit);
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
    return this.refresh(partId(last));
  }

  pick(body, what, focus) {
    const news = () => {
      const { words } = this.app;
      const amount = this.changed?.price && this.surcharge(this.changed.price);
      return amount ? words.say("buildNotedPrice", { what, amount }) : words.say("buildNoted", { what });
    };
    return this.#change(["POST", "/picks", body], news, focus);
  }

  takeBack(about, what, focus, kind = "requirement") {
    return this.#change(retraction({ kind, about }), () => this.app.words.say("tookBack", { what }), focus);
  }

  // Sends a change and redraws. `news` describes the change once it is made.
  #change(change, news, focus) {
    return this.app.run(async () => {
      try {
        await this.app.send(...change);
      } catch (failure) {
        // A refusal may mean that the shop has removed the part. The redraw then says so, and nothing more is needed.
        if (failure.retry || !(await this.#redraw(focus)).has(focus)) throw failure;
        return;
      }
      const { changed, revision } = this.app.state;
      this.changed = changed && { ...changed, revision };
      await this.app.noteChanges();
      await this.#redraw(focus, { hasNewState: true });
      fill(this.#news, news());
    });
  }

  #control(id) {
    return [...this.#root.querySelectorAll("[data-id]")].find((control) => control.dataset.id === id);
  }

  // Draws the parts as the server has them now. Returns the names, by id, of those on show that the shop has removed.
  async #redraw(focus, { hasNewState = false } = {}) {
    const { app } = this;
    const generation = ++this.#generation;
    this.#list.setAttribute("aria-busy", "true");
    const settle = () => generation === this.#generation && this.#list.removeAttribute("aria-busy");
    const [build, state] = await Promise.all([this.#parts.fetch(), hasNewState || app.get("")]).finally(settle);
    const version = (hasNewState ? app.state : state).problem_version;
    // The numbers of the groups hold only within one version of the problem.
    if (build.order && version !== (this.#orderVersion ??= version)) {
      this.#orderVersion = version;
      this.#parts.forgetOrder();
      return this.#redraw(focus, { hasNewState });
    }
    const removed = await this.#removedSince(version);
    if (generation !== this.#generation) return removed;
    if (!hasNewState && state.revision >= app.state.revision) app.state = state;
    const hasShopChanged = this.#build && app.isOutdated;
    if (this.#build) app.drawnVersion = version;
    this.#build = build;
    if (this.changed?.revision !== build.revision) this.changed = null;
    const top = this.#control(focus)?.getBoundingClientRect().top;
    fill(this.#intro, app.words.say(build.follows === "orders" ? "buildIntroOrders" : "buildIntro"));
    fill(this.#notices, this.#changesInShop(removed));
    fill(this.#list, this.#otherPrices(), this.#groups());
    fill(this.#sidebar, this.#changes(), this.#qualities(), this.#choices());
    fill(this.#total, build.price && `${build.price.label} ${this.money(build.price.value)}`);
    const figure = (line) => `${line.label} ${app.words.cell(line, 0)}`;
    fill(this.#figures, this.#qualityLines().map(figure).join(" · "));
    fill(this.#left, this.#budgetLeft());
    fill(this.#news, this.#parts.query && this.app.words.say("buildFound", { count: this.#matches() }));
    fill(this.#steps, this.#nextSteps());
    fill(this.#buttons, this.#navigation());
    if (hasShopChanged) setTimeout(() => this.#notices.firstChild?.scrollIntoView({ block: "center" }));
    const control = this.#control(focus);
    // Rows above may have grown or closed, and what was pressed must stay under the finger.
    if (control && top !== undefined) scrollBy({ top: control.getBoundingClientRect().top - top, behavior: "instant" });
    if (focus) (control && !control.disabled ? control : this.#root.querySelector("h2")).focus({ preventScroll: true });
    return removed;
  }

  // If the shop's parts have changed, reads the problem again, and finds those on show that it no longer has.
  async #removedSince(version) {
    const { words } = this.app;
    const shown = this.#build;
    if (!shown || version === this.app.drawnVersion) return new Map();
    words.problem = await request("GET", `api/problems/${encodeURIComponent(words.problem.name)}`);
    const isRemoved = ({ name, value }) => !words.problem.attributes[name]?.includes(value);
    const entries = (group) =>
      [...group.chosen, ...group.parts]
        .filter((part) => part.label && !part.picked && isRemoved(part))
        .map((part) => [partId(part), partInWords(words, group, part)]);
    return new Map(shown.groups.flatMap(entries));
  }

  // Names the parts that have just left the screen and the picks that no longer apply, and says if no build is left.
  #changesInShop(removed) {
    const { words, state } = this.app;
    const notice = (...content) => html("div", { class: "notice" }, content);
    const lapsed = ({ subject }) => {
      const what = ruleInWords(words, subject);
      const remove = button(words.say("buildGoneOk"), () => this.takeBack(subject, what, "undo"));
      return notice(words.say("buildGonePick", { what }), row(remove));
    };
    return [
      removed.size > 0 && notice(words.say("buildGone", { what: words.list([...removed.values()]) })),
      state.set_aside.filter(({ kind }) => kind === "requirement").map(lapsed),
      !state.recommendation && notice(words.say("buildEmpty")),
    ];
  }

  // Lists what belongs to no group, such as the base price, so that the list adds up to the total.
  #otherPrices() {
    const { words } = this.app;
    const isOther = (line) =>
      line.prices.length > 0 && !line.parts.length && !Object.hasOwn(this.app.problem.attributes, line.name);
    const entry = (line) =>
      html(
        "div",
        { class: "other-price" },
        html("span", { class: "name" }, line.label_key ? words.say(line.label_key) : line.label),
        html("span", { class: "what" }, !line.label_key && words.cell(line, 0)),
        html("span", { class: "cost" }, this.money(line.prices[0])),
      );
    return !this.#parts.query && this.#lines().filter(isOther).map(entry);
  }

  #budgetLeft() {
    const { words, state } = this.app;
    const budgets = state.requirements.filter((rule) => isBudget(words, rule));
    if (!budgets.length || !this.#build.price) return null;
    const left = Math.min(...budgets.map((rule) => words.conditions.get(rule).value)) - this.#build.price.value;
    return words.say("buildLeft", { amount: this.money(left) });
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

  #changes() {
    const title = html("h3", { class: "label" }, this.app.words.say("buildChanges"));
    return this.changed?.groups.length > 0 && html("div", { class: "panel last-pick" }, title, changeList(this));
  }

  // Builds the buttons that list the last pick's changes where the sidebar is out of sight, and open the next choice.
  #nextSteps() {
    const { app, nextGroup } = this;
    const { words } = app;
    const count = this.changed?.groups.length;
    const close = button(words.say("buildChangesClose"), () => app.frame.closeDialog());
    const list = () => app.frame.openDialog(words.say("buildChanges"), changeList(this), row(close));
    const hasNext = nextGroup && !this.#parts.query;
    return [
      count > 0 && button(words.say("buildChangeCount", { count }), list, { class: "also", "aria-haspopup": "dialog" }),
      hasNext && button(words.say("buildNext", { group: nextGroup.label }), () => this.#goTo(nextGroup)),
    ];
  }

  #lines() {
    return this.#build.lines ?? this.app.state.recommendation?.lines ?? [];
  }

  #qualityLines() {
    const { problem } = this.app;
    return this.#lines().filter(({ name }) => criterionOf(problem, name) && !isPrice(problem, name));
  }

  #qualities() {
    const { words } = this.app;
    const shown = this.#qualityLines();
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
    const chip = (rule, about, kind) =>
      button(rule, () => this.takeBack(about, rule, "undo", kind), {
        "aria-label": words.say("requirementRemove", { rule }),
      });
    const claimChip = (claim) =>
      chip(claimInWords(this.app, claim), claim.about, claim.kind === "ruled_out" ? "answer" : "requirement");
    const wishChip = (wish) => chip(statementInWords(words, wish), wish.about, wish.kind);
    const wishes = this.app.state.statements.filter(({ kind }) => kind === "wish");
    return html(
      "div",
      { class: "panel" },
      html("h3", { class: "label" }, words.say("buildChoices")),
      html("div", { class: "chips removable" }, this.#build.choices.map(claimChip), wishes.map(wishChip)),
      disclosure(words.say("requirementOpen"), requirementForm(this.app)),
    );
  }

  #navigation() {
    const { words, state } = this.app;
    const { last_step: step, revision, follows } = this.#build;
    const undone = () => undoneInWords(this.app, this.app.state.undone);
    const undo = () => this.#change(["POST", "/undo", { revision }], undone, "undo");
    const isAnswer = step?.kind === "answer";
    const label = words.say(isAnswer ? "buildUndoAnswer" : "undo", { number: questionNumber(state, step?.about) });
    return [
      button(label, undo, { disabled: !isAnswer && !OWN_STEPS.includes(step?.kind), "data-id": "undo" }),
      this.app.question && button(words.say("buildAsk"), () => this.app.go("question")),
      button(words.say("buildDone"), () => this.app.go(follows === "orders" ? "built" : "results"), { class: "primary" }),
    ];
  }
}

export const configuratorScreen = (app, group) => new Configurator(app).open(group);
