// Defines <regretopt-committee>, the page on which several people decide together.
//
// The address's fragment is `#join/INVITATION` or `#member/INVITATION/INTERVIEW` for a member, and `#organise/ID` or
// nothing for an organiser.

import { reportLink } from "../interview/actions.js";
import { App, TabRouteStore } from "../interview/app.js";
import { firstView } from "../interview/questions.js";
import { cards } from "../shared/cards.js";
import { IdempotentSender, request } from "../shared/client.js";
import { button, form, Frame, heading, html, list, muted, row, submitButton } from "../shared/dom.js";
import { conditionInWords } from "../shared/statements.js";
import { criterionOf, loadWording } from "../shared/wording.js";

const JOIN_ERRORS = { name_taken: "committeeNameTaken", committee_full: "committeeFull" };
const POLL_MS = 1000;

// A member gives a name and then has the usual interview. Its id stays in the tab, so the address is safe to share.
class MemberApp extends App {
  ordersAll = true;
  #invitation;
  #sender = new IdempotentSender();

  // `id` comes from a member's own link.
  constructor(host, frame, words, invitation = "", id) {
    super(host, frame, new TabRouteStore("committee", invitation), words);
    this.#invitation = invitation;
    if (!id) return;
    this.routes.replace({ id });
    history.replaceState(null, "", `#join/${invitation}`);
  }

  get #path() {
    return `api/invitations/${encodeURIComponent(this.#invitation)}`;
  }

  get resultsNote() {
    return this.words.say("committeeOwnResult");
  }

  async welcome() {
    const { words } = this;
    this.state = null;
    const committee = await fetchCommittee(this, this.#path);
    if (!committee) return;
    const name = textInput(60);
    const join = () => this.run(() => this.#join(name.value));
    this.frame.announce(null);
    this.frame.show(
      panel(
        heading(committee.title),
        html("p", {}, words.say("committeeInvited")),
        form(join, labelled(words.say("committeeName"), name), row(submitButton(words.say("committeeJoin")))),
        muted(words.say("committeeShared")),
      ),
    );
  }

  async #join(name) {
    try {
      this.state = await this.#sender.send("POST", `${this.#path}/members`, { name });
    } catch (failure) {
      if (!JOIN_ERRORS[failure.code]) throw failure;
      return this.frame.alert(this.words.say(JOIN_ERRORS[failure.code]));
    }
    await this.show(await firstView(this), { replace: true });
    this.#sender.clearKeys();
    const link = new URL(`#member/${this.#invitation}/${this.state.id}`, location.href);
    const own = linkField(this.words.say("committeeOwnLink"), link.href);
    this.frame.announce(html("div", { class: "notice done" }, own));
  }

  // Joining has already started the interview.
  async start() {}

  // Starts again. The old interview is deleted first, or its answers would still count.
  async begin() {
    await this.erase();
    await this.welcome();
  }
}

// An organiser creates a committee, shares its link, and sees the members and the joint decision.
class OrganiserApp extends App {
  #id;
  #generation = 0;
  #sender = new IdempotentSender();

  constructor(host, frame, words, id) {
    super(host, frame, null, words);
    this.#id = id;
  }

  get #path() {
    return `api/committees/${encodeURIComponent(this.#id)}`;
  }

  resume() {
    return this.run(() => this.welcome());
  }

  welcome() {
    return this.#id ? this.#showCommittee() : this.#showCreation();
  }

  async #showCreation() {
    const { words } = this;
    const problems = Object.entries(await request("GET", "api/problems"));
    const named = new URLSearchParams(location.search).get("problem");
    const choice = ([value, text]) => html("option", { value, selected: value === named }, text);
    const [title, problem] = [textInput(100), html("select", {}, problems.map(choice))];
    const create = async () => {
      const body = { problem: problem.value, title: title.value };
      this.#id = (await this.#sender.send("POST", "api/committees", body)).id;
      history.replaceState(null, "", `#organise/${this.#id}`);
      await this.#showCommittee();
    };
    this.frame.title = problems.length === 1 ? problems[0][1] : words.say("finderTitle");
    this.frame.show(
      panel(
        heading(words.say("committeeTitle")),
        html("p", {}, words.say("committeeAbout")),
        form(
          () => this.run(create),
          problems.length > 1 && labelled(words.say("chooseProblem"), problem),
          labelled(words.say("committeeSubject"), title),
          row(submitButton(words.say("committeeCreate"))),
        ),
      ),
    );
  }

  #decision() {
    return request("GET", `${this.#path}/decision`).catch((failure) => failure);
  }

  // Polls for the decision while the page stays usable. It stops if the screen is redrawn meanwhile.
  async #awaitDecision(generation) {
    let result;
    do {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (generation === this.#generation) result = await this.#decision();
    } while (generation === this.#generation && result.code === "deciding");
    if (generation !== this.#generation) return;
    const ready = [result]; // "Try again" must ask afresh
    await this.run(() => this.#showCommittee(ready.pop()));
  }

  async #showCommittee(ready) {
    const { words } = this;
    const generation = ++this.#generation;
    this.frame.announce(null);
    const committee = await fetchCommittee(this, this.#path);
    if (!committee) return;
    const { members, invitation } = committee;
    // The members are shown even if there is no decision, since removing one may resolve a conflict.
    const result = members.length > 0 && (ready ?? (await this.#decision()));
    const decision = result.option && result;
    this.frame.show(
      [
        panel(
          heading(committee.title),
          linkField(words.say("committeeLink"), new URL(`#join/${invitation}`, location.href).href),
          muted(words.say("committeeSecret")),
        ),
        decision && decisionPanels(this, decision),
        result.clash && clashPanel(words, result.clash),
        panel(
          html("h2", {}, words.say("committeeMembers")),
          members.length === 0 && html("p", {}, words.say("committeeEmpty")),
          members.map((member) => this.#member(member, decision)),
          decision && muted(words.say("committeeMeasure")),
        ),
        row(
          this.#deletion(words.say("committeeDelete"), words.say("committeeDeleteConfirm"), ""),
          decision && reportLink(words, this.#path),
        ),
      ],
      button(words.say("committeeRefresh"), () => this.resume()),
    );
    if (result.code === "deciding") {
      this.frame.announce(html("p", { class: "notice done" }, words.say("committeeDeciding")));
      this.#awaitDecision(generation);
      return;
    }
    if (!(result instanceof Error) || result.clash || result.code === "no_members") return;
    if (result.status !== 409) throw result;
    this.frame.alert(words.reason(result));
  }

  #member({ name, seat, answers, statements }, decision) {
    const { words } = this;
    const label = words.say("committeeRemove", { name });
    return html(
      "div",
      { class: "member" },
      html("h3", {}, name),
      muted(words.say("committeeSaid", { answers: words.number(answers), statements: words.number(statements) })),
      decision && memberFacts(words, decision, name),
      this.#deletion(label, words.say("committeeRemoveConfirm"), `/members/${seat}`),
    );
  }

  #deletion(label, warning, path) {
    const remove = async () => {
      await this.#sender.send("DELETE", this.#path + path);
      await this.#showCommittee();
    };
    const choices = () => [
      button(label, () => this.run(remove), { class: "primary" }),
      button(this.words.say("cancel"), () => this.frame.closeDialog()),
    ];
    const ask = () => this.frame.openDialog(label, html("p", {}, warning), row(choices()));
    return button(label, ask, { class: "quiet", "aria-haspopup": "dialog" });
  }
}

function decisionPanels(app, decision) {
  const { words } = app;
  const { disagreements, ask_next: name } = decision;
  return html(
    "div",
    { class: "decision" },
    panel(
      html("h2", {}, words.say("committeeResult")),
      html("p", {}, words.say("committeeBound", { loss: words.loss(decision.max_regret) })),
      muted(words.say(decision.status === "optimal" ? "committeeOptimal" : "committeeOpen")),
      name != null && html("p", { class: "notice done" }, words.say("committeeAskNext", { name })),
      disagreements.length > 0 && html("h3", {}, words.say("committeeDisagree")),
      list(disagreements.map((each) => disagreementInWords(words, each))),
    ),
    cards(app, decision, { marked: 0, whole: true }),
  );
}

function disagreementInWords(words, { criterion, label, shares, favourites }) {
  const { unit } = criterionOf(words.problem, criterion);
  const liked = Object.entries(favourites).map(([name, value]) =>
    words.say("committeeFavours", { name, value: words.level(criterion, value, unit) }),
  );
  if (liked.length) return `${label}: ${words.list(liked)}`;
  const ranked = Object.entries(shares).sort((one, other) => other[1] - one[1]);
  const share = ([name, value]) => `${name} (${words.number(value, { style: "percent" })})`;
  return words.say("committeeWeighs", { label, most: share(ranked[0]), least: share(ranked.at(-1)) });
}

function memberFacts(words, decision, name) {
  const member = decision.members.find((each) => each.name === name);
  if (!member) return null;
  const fact = (key, value) => value && html("div", {}, html("dt", {}, words.say(key)), html("dd", {}, value));
  const inWords = ({ line }) =>
    words.say("committeeChange", { label: line.label, favourite: words.cell(line, 0), chosen: words.cell(line, 1) });
  const changes = html(
    "dl",
    { class: "changes" },
    fact("committeeAlone", member.favourite.title),
    fact("committeeGivesUp", member.gives_up.length ? list(member.gives_up.map(inWords)) : words.say("committeeNothing")),
    fact("committeeGains", member.gains.length > 0 && list(member.gains.map(inWords))),
  );
  const losses = html(
    "dl",
    {},
    fact("committeeExpected", words.loss(member.expected_loss)),
    fact("committeeProbable", words.loss(member.probable_loss)),
    fact("committeeWorst", words.loss(member.max_regret)),
    fact("committeeSlips", member.mistakes > 0 ? words.number(member.mistakes) : null),
  );
  return [changes, losses];
}

function clashPanel(words, clash) {
  const inWords = ({ member: name, kind, about, condition }) =>
    kind === "requirement"
      ? words.say("committeeRequires", { name, rule: condition ? conditionInWords(words, condition) : about })
      : words.say("committeeRuledOut", { name, number: about.slice(1) });
  return panel(
    html("h2", {}, words.say("committeeClash")),
    html("p", {}, words.say("committeeClashHelp")),
    list(clash.map(inWords)),
  );
}

const panel = (...children) => html("section", { class: "panel committee" }, children);

const labelled = (label, control) => html("label", { class: "labelled" }, html("span", {}, label), control);

const textInput = (maxlength) => html("input", { required: true, maxlength, pattern: ".*\\S.*" });

const linkField = (label, address) =>
  labelled(label, html("input", { readonly: true, value: address, onfocus: (event) => event.target.select() }));

// Fetches a committee or an invitation, and its problem. If it no longer exists, says so and returns null.
async function fetchCommittee({ frame, words }, path) {
  try {
    const committee = await request("GET", path);
    words.problem ??= await request("GET", `api/problems/${encodeURIComponent(committee.problem)}`);
    frame.title = words.problem.title;
    return committee;
  } catch (failure) {
    if (failure.status !== 404) throw failure;
    frame.title = words.say("committeeTitle");
    frame.show(panel(heading(words.say("committeeGone")), muted(words.say("committeeGoneHelp"))));
    return null;
  }
}

class RegretoptCommittee extends HTMLElement {
  isPage = true;

  async connectedCallback() {
    const frame = new Frame(this, ["interview.css", "configurator/style.css", "committee/style.css"]);
    addEventListener("hashchange", () => location.reload());
    document.addEventListener("keydown", (event) => frame.handleKey(event));
    const words = await loadWording(frame);
    document.documentElement.lang = words.language;
    const [role, ...tokens] = location.hash.slice(1).split("/");
    const isMember = ["join", "member"].includes(role);
    await new (isMember ? MemberApp : OrganiserApp)(this, frame, words, ...tokens).resume();
  }
}

customElements.define("regretopt-committee", RegretoptCommittee);
