// Holds the interview's state, runs one action at a time, and moves between screens. Every screen is given this.

import { Changes, Failure, request } from "./client.js";
import { explain } from "./failures.js";
import { notices } from "./notices.js";
import { firstView } from "./opening.js";
import { links, SCREENS, viewFor } from "./screens.js";

// The second tap of a double tap would otherwise land on the next screen.
const DOUBLE_TAP_MS = 400;

export class App {
  state = null;
  place = {};
  #changes = new Changes();
  #running = null;

  constructor(host, frame, memory, words) {
    Object.assign(this, { host, frame, memory, words });
  }

  get problem() {
    return this.words.problem;
  }

  // Whatever a person does goes through here. After a failure, "Try again" runs all of `work` again.
  run(work) {
    this.#running ??= this.#attempt(work).finally(() => (this.#running = null));
    return this.#running;
  }

  async #attempt(work) {
    const pause = new Promise((resolve) => setTimeout(resolve, DOUBLE_TAP_MS));
    this.frame.closeDialog();
    this.frame.busy = true;
    this.frame.alert(null);
    let retry = false;
    try {
      await work();
    } catch (failure) {
      retry = failure.retry;
      this.frame.alert(await explain(this, failure, () => this.run(work)));
    }
    if (!retry) this.#changes.settle();
    await pause;
    this.frame.busy = false;
  }

  // Reads from the interview. A body is for the routes that take one and record nothing.
  get(path, body) {
    return request(body ? "POST" : "GET", `api/interviews/${this.state.id}${path}`, body);
  }

  // Changes the interview, and takes the new state.
  async send(method, path, body) {
    this.state = await this.#changes.send(method, `api/interviews/${this.state.id}${path}`, body);
  }

  async start() {
    const k = Number(this.host.getAttribute("k") ?? 2);
    const body = { problem: this.problem.name, k, context: this.#context() };
    this.state = await this.#changes.send("POST", "api/interviews", body).catch(blameSetUp);
  }

  #context() {
    try {
      return JSON.parse(this.host.getAttribute("context") ?? "{}");
    } catch (error) {
      throw new Failure({ code: "set_up", detail: `context: ${error.message}` });
    }
  }

  // Draws a screen, by default this one again. `from` is where Back should lead, if not here.
  async show({ view, about } = this.place, { news, from = this.place, replace = false } = {}) {
    const place = { id: this.state?.id, problem: this.problem?.name, ...viewFor(this, view, about) };
    const content = await SCREENS[place.view](this, place.about);
    if (replace || (place.view === from.view && place.about === from.about)) {
      this.memory.replace(place);
    } else {
      this.memory.replace({ ...from, id: from.id ?? (from.view === "budget" ? place.id : undefined) });
      this.memory.push(place);
    }
    this.place = place;
    this.frame.show(content, links(this));
    this.frame.tell(notices(this, news));
  }

  // A button's way to another screen. The state is read again, since another tab or the catalog may have changed it.
  go(view, about) {
    return this.run(async () => {
      if (this.state) this.state = await this.get("");
      await this.show({ view, about });
    });
  }

  async begin(name, options) {
    this.state = null;
    await this.#describe(name);
    await this.show(await firstView(this), options);
  }

  async #describe(name) {
    if (this.problem?.name === name) return;
    this.words.problem = await request("GET", `api/problems/${encodeURIComponent(name)}`).catch(blameSetUp);
    this.frame.title = this.problem.title;
  }

  // Goes to the remembered place: at first, and after Back or Forward.
  async resume() {
    const place = this.memory.read();
    while (this.#running) await this.#running;
    return this.run(async () => {
      if (!place.id) return this.welcome();
      const state = await request("GET", `api/interviews/${encodeURIComponent(place.id)}`);
      await this.#describe(state.problem);
      this.state = state;
      return this.show(place, { replace: true });
    });
  }

  // The first screen of a visit with no interview.
  async welcome() {
    const named = this.host.problemName ?? this.memory.read().problem;
    const names = named ? [named] : Object.keys(await request("GET", "api/problems"));
    if (names.length === 1) return this.begin(names[0], { replace: true });
    this.state = this.words.problem = null;
    this.frame.title = this.words.say("finderTitle");
    return this.show({ view: "problems" }, { replace: true });
  }

  // Deleting it twice is no fault, and once it is gone no button may lead back to it.
  async erase() {
    if (this.state) await this.#changes.send("DELETE", `api/interviews/${this.state.id}`);
    this.state = null;
    this.memory.replace({ problem: this.problem.name });
  }
}

// The customer chose none of what these requests hold, and trying again would not help.
function blameSetUp(failure) {
  throw [404, 422].includes(failure.status) ? new Failure({ code: "set_up", detail: failure.detail }) : failure;
}
