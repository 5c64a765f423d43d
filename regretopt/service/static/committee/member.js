// A member's screens: joining, the usual interview, a clash that concerns them, and the joint choice.

import { cancelButton, change, makeSure, retraction } from "../interview/actions.js";
import { App } from "../interview/app.js";
import { firstView } from "../interview/questions.js";
import { IdempotentSender, request } from "../shared/client.js";
import { button, form, heading, html, list, muted, row, submitButton } from "../shared/dom.js";
import {
  choiceWith,
  fetchCommittee,
  labelled,
  LatestDecision,
  linkField,
  memberFacts,
  panel,
  poll,
  Region,
  requirementInWords,
  textInput,
} from "./common.js";

// Keeps the route, with the interview's id, in the history entry's state. So the address is safe to share, a reload
// goes on, and whoever opens the invitation next starts afresh.
class MemberRouteStore {
  constructor(invitation) {
    this.invitation = invitation;
  }

  read() {
    return history.state ?? {};
  }

  replace(route) {
    history.replaceState(route, "", this.#address(route));
  }

  push(route) {
    history.pushState(route, "", this.#address(route));
  }

  #address({ id }) {
    return `#${id ? "member" : "join"}/${this.invitation}`;
  }
}

// The members who asked this browser to remember them, as names by interview id.
class RememberedMembers {
  #key;

  constructor(invitation) {
    this.#key = `regretopt:members:${invitation}`;
  }

  read() {
    try {
      return JSON.parse(localStorage.getItem(this.#key)) ?? {};
    } catch {
      return {};
    }
  }

  // Without a name, forgets the member.
  set(id, name) {
    try {
      localStorage.setItem(this.#key, JSON.stringify({ ...this.read(), [id]: name }));
    } catch {
      // The browser blocks storage, so the member's own link is their way back.
    }
  }
}

export class MemberApp extends App {
  ordersAll = true;
  screens = { ...this.screens, together: () => this.#togetherScreen() };
  #invitation;
  #remembered;
  #sender = new IdempotentSender();
  // The server's view of the committee for the interview `id`, or `{id, ended}` with the key of why there is none.
  #membership = {};
  #decision = new LatestDecision();
  #banner = new Region({ "aria-live": "polite" });
  #together = new Region();
  #refreshNow = poll(() => this.#refresh());

  // `id` comes from a member's own link.
  constructor(host, frame, words, invitation = "", id) {
    super(host, frame, new MemberRouteStore(invitation), words);
    this.#invitation = invitation;
    this.#remembered = new RememberedMembers(invitation);
    if (id) this.routes.replace({ id });
  }

  get #path() {
    return `api/invitations/${encodeURIComponent(this.#invitation)}`;
  }

  get resultsNote() {
    return !this.#membership.ended && this.words.say("committeeOwnResult");
  }

  get intro() {
    return this.words.say("committeeIntro");
  }

  get questionCount() {
    return this.#membership.most_answers;
  }

  async welcome() {
    const { words } = this;
    // An id that is still in the route has just been found to lead nowhere.
    const { id } = this.routes.read();
    if (id) this.#remembered.set(id);
    this.routes.replace({});
    this.state = null;
    const committee = await fetchCommittee(this, this.#path);
    if (!committee) return;
    const [name, remember] = [textInput(60), html("input", { type: "checkbox" })];
    const join = () => this.run(() => this.#join(name.value, remember.checked));
    const returning = Object.entries(this.#remembered.read()).map(([id, name]) =>
      button(words.say("committeeContinue", { name }), () => this.#open({ id })),
    );
    this.frame.announce(null);
    this.frame.show(
      html(
        "div",
        { class: "panel opening committee" },
        heading(committee.title),
        html("p", {}, words.say("committeeInvited")),
        returning.length > 0 && [row(returning), muted(words.say("committeeNewcomer"))],
        form(
          join,
          labelled(words.say("committeeName"), name),
          html("label", { class: "ticked" }, remember, words.say("committeeRemember")),
          row(submitButton(words.say("committeeJoin"))),
        ),
        muted(words.say("committeePrivacy")),
      ),
    );
  }

  #open(route) {
    this.routes.push(route);
    return this.resume();
  }

  async #join(name, remember) {
    try {
      this.state = await this.#sender.send("POST", `${this.#path}/members`, { name });
    } catch (failure) {
      if (failure.status !== 409) throw failure;
      return this.frame.alert(this.words.reason(failure));
    }
    if (remember) this.#remembered.set(this.state.id, name.trim());
    await this.show(await firstView(this), { replace: true });
    this.#sender.clearKeys();
    this.frame.announce(html("div", { class: "notice done own-link" }, this.#ownLink()));
  }

  #ownLink() {
    return linkField(this.words, this.words.say("committeeOwnLink"), `#member/${this.#invitation}/${this.state.id}`);
  }

  // Joining has already started the interview.
  async start() {}

  async erase() {
    const id = this.state?.id;
    await super.erase();
    if (id) this.#remembered.set(id);
  }

  // Starts again. The old interview is deleted first, or its answers would still count.
  async begin() {
    await this.erase();
    await this.welcome();
  }

  // The last answer leads to the joint choice, and so does the member's own link from then on.
  async show(route = this.route, options = {}) {
    await this.#readMembership();
    const hasAnswered = route.view === "question" && ["review", "opener"].includes((options.from ?? this.route).view);
    const isDone = !this.state.question && (hasAnswered || !route.view);
    const view = isDone ? "together" : route.view;
    await super.show({ ...route, view: view === "together" && this.#membership.ended ? "results" : view }, options);
    if (view === "together") this.#refreshNow();
  }

  draw(content, links) {
    const { words, route } = this;
    const { name, title } = this.#membership;
    const current = { "aria-current": route.view === "together" && "page" };
    const own = name && [
      button(words.say("committeeTogether"), () => this.go("together"), current),
      button(words.say("committeeYou", { name }), () => this.#showOwnLink(), { "aria-haspopup": "dialog" }),
    ];
    if (title) this.frame.title = title;
    this.#drawRegions();
    super.draw([this.#banner.element, content], [links, own]);
  }

  #showOwnLink() {
    const { words } = this;
    this.frame.openDialog(
      words.say("committeeYou", { name: this.#membership.name ?? "" }),
      this.#ownLink(),
      row(
        button(words.say("committeeSomeoneElse"), () => this.#open({})),
        cancelButton(this),
      ),
    );
  }

  // Reads the committee's state. If that fails for now, the interview goes on with what was known.
  async #readMembership() {
    const { id } = this.state;
    if (id !== this.#membership.id) {
      this.#membership = { id };
      this.#decision.clear();
    }
    if (this.#membership.ended) return;
    const found = await this.get("/committee").catch((failure) => failure.status === 404 && this.#whyEnded());
    // Of two overlapping reads the later reply may be the older, and the next refresh puts that right.
    if (found && this.#membership.id === id) this.#membership = { ...found, id };
  }

  async #whyEnded() {
    try {
      await request("GET", this.#path);
      return { ended: "committeeRemoved" };
    } catch (failure) {
      return failure.status === 404 && { ended: "committeeDeleted" };
    }
  }

  async #refresh() {
    if (!this.state) return;
    const wasMember = !this.#membership.ended;
    await this.#readMembership();
    const { id, ended, revision, has_clash: hasClash } = this.#membership;
    if (this.state?.id !== id) return;
    if (ended && wasMember && !this.isBusy) return this.run(() => this.show());
    if (hasClash) this.#decision.clear();
    this.#drawRegions();
    if (this.route.view !== "together" || hasClash || ended) return;
    await this.#decision.update(`api/interviews/${id}/committee/decision`, revision);
    if (this.state?.id === id) this.#drawRegions();
    else this.#decision.clear();
  }

  #drawRegions() {
    const { words } = this;
    const { ended, has_clash: hasClash, members, finished } = this.#membership;
    const clash = (hasClash ? this.#membership.clash : this.#decision.failure?.clash) ?? [];
    this.#banner.draw(ended ? this.#endedNotice(ended) : clash.length > 0 && this.#clashNotice(clash));
    const decision = !hasClash && this.#decision.value;
    const cost = decision && [
      html("h3", {}, words.say("committeeForYou")),
      memberFacts(words, decision.own, this.state.answers.length),
      this.state.answers.length > 0 && muted(words.say("committeeMeasure")),
    ];
    const progress = finished < members ? "committeeWaiting" : "committeeFinished";
    this.#together.draw(
      members && html("p", {}, words.say(progress, { finished, members })),
      hasClash && clash.length === 0 && html("p", { class: "notice" }, words.say("committeeOthersClash")),
      !hasClash && !ended && this.#decision.notice(words),
      decision && choiceWith(this, decision, panel(cost), this.#waysToHelp(decision)),
    );
  }

  // Offers the opening questions that were skipped, without which no ranking bounds the loss, and then more rankings.
  #waysToHelp(decision) {
    const { words, state, problem } = this;
    const skipped = problem.openers.filter(({ name }) => state?.make_sure?.unstated.includes(name));
    const ask = ({ name, kind, label }) =>
      button(words.say(kind === "ideal" ? "openerIdeal" : "openerFavourite", { name: label }), () =>
        this.go("opener", name),
      );
    if (skipped.length > 0) return panel(html("p", {}, words.say("committeeSkipped")), row(skipped.map(ask)));
    if (!decision.ask_next || state?.question || !state?.make_sure) return null;
    const more = button(words.say("keepGoing"), () => makeSure(this));
    return panel(html("p", {}, words.say("committeeAskYou")), row(more));
  }

  #endedNotice(key) {
    const again = button(this.words.say("committeeRejoin"), () => {
      this.#remembered.set(this.state.id);
      this.#open({});
    });
    return html("div", { class: "notice" }, this.words.say(key), key === "committeeRemoved" && row(again));
  }

  #clashNotice(clash) {
    const { words } = this;
    const entry = (statement) => {
      const { member, kind, number } = statement;
      const rule = kind === "requirement" && requirementInWords(words, statement);
      if (member == null) return words.say(rule ? "committeeOtherRequires" : "committeeOtherRuledOut", { rule });
      const what = words.say(rule ? "committeeYouRequire" : "committeeYouRuledOut", { rule, number });
      const news = words.say("tookBack", { what: rule || words.say("buildRuledOut", { number }) });
      const drop = () => change(this, retraction(statement), { news });
      return [html("strong", {}, what), button(words.say("committeeDrop"), drop)];
    };
    const ownFirst = clash.toSorted((one, other) => (one.member == null) - (other.member == null));
    return html(
      "div",
      { class: "notice clash" },
      html("strong", {}, words.say("committeeClash")),
      html("p", {}, words.say("committeeOwnClash")),
      list(ownFirst.map(entry), { class: "obstacles" }),
    );
  }

  #togetherScreen() {
    const { words, state } = this;
    return [
      heading(words.say("committeeTogether")),
      this.#together.element,
      row(
        state.question && button(words.say("backToQuestions"), () => this.go("question"), { class: "primary" }),
        button(words.say("committeeOwnBest"), () => this.go("results")),
      ),
      panel(this.#ownLink()),
    ];
  }
}
