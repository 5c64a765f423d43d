// A member gives a name, and then has the usual interview. Its id stays in the tab, so the address is safe to pass on.

import { App } from "./app.js";
import { Changes } from "./client.js";
import { labelled, linkField, open, panel, submit, textInput } from "./committee-parts.js";
import { form, heading, html, muted, row } from "./dom.js";
import { TabMemory } from "./memory.js";
import { firstView } from "./opening.js";

const REFUSALS = { name_taken: "committeeNameTaken", committee_full: "committeeFull" };

export class MemberApp extends App {
  #invitation;
  #changes = new Changes();

  // `id` comes from a member's own link.
  constructor(host, frame, words, invitation = "", id) {
    super(host, frame, new TabMemory("committee", invitation), words);
    this.#invitation = invitation;
    if (!id) return;
    this.memory.replace({ id });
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
    const committee = await open(this, this.#path);
    if (!committee) return;
    const name = textInput(60);
    const join = () => this.run(() => this.#join(name.value));
    this.frame.tell(null);
    this.frame.show(
      panel(
        heading(committee.title),
        html("p", {}, words.say("committeeInvited")),
        form(join, labelled(words.say("committeeName"), name), row(submit(words.say("committeeJoin")))),
        muted(words.say("committeeShared")),
      ),
    );
  }

  async #join(name) {
    try {
      this.state = await this.#changes.send("POST", `${this.#path}/members`, { name });
    } catch (failure) {
      if (!REFUSALS[failure.code]) throw failure;
      return this.frame.alert(this.words.say(REFUSALS[failure.code]));
    }
    await this.show(await firstView(this), { replace: true });
    this.#changes.settle();
    const link = new URL(`#member/${this.#invitation}/${this.state.id}`, location.href);
    const own = linkField(this.words.say("committeeOwnLink"), link.href);
    this.frame.tell(html("div", { class: "notice done" }, own));
  }

  // Joining has started it.
  async start() {}

  // Whoever starts again leaves first, or their old answers would go on counting.
  async begin() {
    await this.erase();
    await this.welcome();
  }
}
