// An organiser's screens: creating a committee, and then its links, its members and the joint decision.

import { cancelButton, reportLink } from "../interview/actions.js";
import { App } from "../interview/app.js";
import { IdempotentSender, request } from "../shared/client.js";
import { button, form, heading, html, list, muted, row, submitButton } from "../shared/dom.js";
import { criterionOf } from "../shared/wording.js";
import {
  choiceWith,
  fetchCommittee,
  isTrivial,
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

export class OrganiserApp extends App {
  #id;
  #committee = null;
  #sender = new IdempotentSender();
  #decision = new LatestDecision();
  #status = new Region({ "aria-live": "polite" });
  #result = new Region();
  #members = new Region();
  #refreshNow = poll(() => this.#refresh());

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
      html(
        "div",
        { class: "panel opening committee" },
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

  async #showCommittee() {
    const { words } = this;
    this.#committee = await fetchCommittee(this, this.#path);
    if (!this.#committee) return;
    const { title, invitation } = this.#committee;
    this.#drawRegions();
    this.frame.show([
      panel(
        heading(title),
        html(
          "div",
          { class: "addresses" },
          linkField(words, words.say("committeeLink"), `#join/${invitation}`, { class: "primary" }),
          linkField(words, words.say("committeeSecret"), `#organise/${this.#id}`),
        ),
      ),
      [this.#status, this.#result, this.#members].map((region) => region.element),
      row(this.#deletion(words.say("committeeDelete"), words.say("committeeDeleteConfirm"), "")),
    ]);
    this.#refreshNow();
  }

  async #refresh() {
    if (!this.#committee) return;
    const shown = this.#committee.problem_version;
    try {
      this.#committee = await fetchCommittee(this, this.#path);
    } catch {
      return this.#status.draw(html("p", { class: "notice" }, this.words.say("committeeOffline")));
    }
    if (!this.#committee) return;
    const { members, clash, revision } = this.#committee;
    const canDecide = members.length > 0 && clash.length === 0;
    if (!canDecide || this.#committee.problem_version !== shown) this.#decision.clear();
    this.#drawRegions();
    if (!canDecide) return;
    await this.#decision.update(`${this.#path}/decision`, revision);
    if (this.#committee) this.#drawRegions();
  }

  #drawRegions() {
    const { words } = this;
    const { members } = this.#committee;
    const clash = this.#committee.clash.length > 0 ? this.#committee.clash : this.#decision.failure?.clash;
    const decision = !clash && this.#decision.value;
    this.#status.draw(clash ? clashNotice(words, clash) : members.length > 0 && this.#decision.notice(words));
    this.#result.draw(decision && choiceWith(this, decision, summary(this, decision, this.#path)));
    // The members are shown even if there is no decision, since removing one may resolve a clash.
    this.#members.draw(
      panel(
        html("h2", {}, words.say("committeeMembers")),
        members.length === 0 && html("p", {}, words.say("committeeEmpty")),
        members.map((member) => this.#member(member, decision)),
        decision && muted(words.say("committeeMeasure")),
      ),
    );
  }

  #member({ name, seat, answers, statements, most_answers: most }, decision) {
    const { words } = this;
    const judged = decision && decision.members.find((each) => each.name === name);
    const count = answers <= most && most ? words.say("committeeAnswered", { answers, most }) : words.number(answers);
    return html(
      "div",
      { class: "member", "data-seat": seat },
      html(
        "div",
        { class: "who" },
        html("h3", {}, name),
        this.#deletion(words.say("committeeRemove", { name }), words.say("committeeRemoveConfirm"), `/members/${seat}`),
      ),
      muted(words.say("committeeSaid", { answers: count, statements: words.number(statements) })),
      judged && memberFacts(words, judged, answers),
    );
  }

  #deletion(label, warning, path) {
    const remove = async () => {
      await this.#sender.send("DELETE", this.#path + path);
      this.#decision.clear();
      await this.#showCommittee();
    };
    const choices = () => [button(label, () => this.run(remove), { class: "primary" }), cancelButton(this)];
    const ask = () => this.frame.openDialog(label, html("p", {}, warning), row(choices()));
    return button(label, ask, { class: "quiet", "aria-haspopup": "dialog" });
  }
}

// Says how fair the choice is, where the members disagree, and how to keep a report of it.
function summary(app, decision, path) {
  const { words } = app;
  const { members, disagreements, ask_next: name } = decision;
  const likely = words.loss(Math.max(...members.map((member) => member.expected_loss)));
  const status = words.say(decision.status === "optimal" ? "committeeOptimal" : "committeeOpen");
  const bound = `${words.say("committeeBound", { loss: words.loss(decision.max_regret) })} ${status}`;
  const report = reportLink(app, path);
  return [
    panel(
      html("h3", {}, words.say("committeeFairness")),
      html("p", {}, words.say("committeeLikely", { loss: likely })),
      muted(isTrivial(words, decision.max_regret) ? words.say("committeeUnbounded") : bound),
      words.problem.relative && muted(words.say("scale")),
      name != null && html("p", { class: "notice done" }, words.say("committeeAskNext", { name })),
    ),
    disagreements.length > 0 &&
      panel(
        html("h3", {}, words.say("committeeDisagree")),
        list(disagreements.map((each) => disagreementInWords(words, each))),
      ),
    report && panel(report, muted(words.say("committeeReportNote"))),
  ];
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

function clashNotice(words, clash) {
  const inWords = (statement) => {
    const { member: name, kind, number } = statement;
    return kind === "requirement"
      ? words.say("committeeRequires", { name, rule: requirementInWords(words, statement) })
      : words.say("committeeRuledOut", { name, number });
  };
  return html(
    "div",
    { class: "notice clash" },
    html("h3", {}, words.say("committeeClash")),
    html("p", {}, words.say("committeeClashHelp")),
    list(clash.map(inWords)),
  );
}
