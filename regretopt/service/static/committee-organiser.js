// An organiser creates a committee, shares its link, and follows it.

import { App } from "./app.js";
import { Changes, request } from "./client.js";
import { labelled, linkField, open, panel, submit, textInput } from "./committee-parts.js";
import { clashPanel, decisionPanels, memberFacts } from "./committee-result.js";
import { button, form, heading, html, muted, row } from "./dom.js";

const PAUSE_MS = 1000;

export class OrganiserApp extends App {
  #id;
  #turn = 0;
  #changes = new Changes();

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
    return this.#id ? this.#follow() : this.#offer();
  }

  async #offer() {
    const { words } = this;
    const problems = Object.entries(await request("GET", "api/problems"));
    const named = new URLSearchParams(location.search).get("problem");
    const choice = ([value, text]) => html("option", { value, selected: value === named }, text);
    const [title, problem] = [textInput(100), html("select", {}, problems.map(choice))];
    const create = async () => {
      const body = { problem: problem.value, title: title.value };
      this.#id = (await this.#changes.send("POST", "api/committees", body)).id;
      history.replaceState(null, "", `#organise/${this.#id}`);
      await this.#follow();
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
          row(submit(words.say("committeeCreate"))),
        ),
      ),
    );
  }

  #decision() {
    return request("GET", `${this.#path}/decision`).catch((failure) => failure);
  }

  // The page stays usable meanwhile, and whatever draws it again takes over.
  async #awaitDecision(turn) {
    let result;
    do {
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      if (turn === this.#turn) result = await this.#decision();
    } while (turn === this.#turn && result.code === "deciding");
    if (turn !== this.#turn) return;
    const ready = [result]; // "Try again" must ask afresh
    await this.run(() => this.#follow(ready.pop()));
  }

  async #follow(ready) {
    const { words } = this;
    const turn = ++this.#turn;
    this.frame.tell(null);
    const committee = await open(this, this.#path);
    if (!committee) return;
    const { members, invitation } = committee;
    // The members are shown whatever becomes of the decision, since removing one may be the way on.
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
        row(this.#deletion(words.say("committeeDelete"), words.say("committeeDeleteConfirm"), "")),
      ],
      button(words.say("committeeRefresh"), () => this.resume()),
    );
    if (result.code === "deciding") {
      this.frame.tell(html("p", { class: "notice done" }, words.say("committeeDeciding")));
      this.#awaitDecision(turn);
      return;
    }
    if (!(result instanceof Error) || result.clash || result.code === "no_members") return;
    if (result.status !== 409) throw result;
    this.frame.alert(words.say("refused", { cause: result.detail }));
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
      await this.#changes.send("DELETE", this.#path + path);
      await this.#follow();
    };
    const choices = () => [
      button(label, () => this.run(remove), { class: "primary" }),
      button(this.words.say("cancel"), () => this.frame.closeDialog()),
    ];
    const ask = () => this.frame.openDialog(label, html("p", {}, warning), row(choices()));
    return button(label, ask, { class: "quiet", "aria-haspopup": "dialog" });
  }
}
