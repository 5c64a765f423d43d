// <regretopt-interview problem="name">: talks to the server that this script came from, and shows each screen.

import { button, html } from "./dom.js";
import { budgetScreen, problemsScreen, questionScreen, resultsScreen, reviewScreen } from "./screens.js";
import { Words } from "./words.js";

const SHORTLIST = 3;
const address = (path) => new URL(`../${path}`, import.meta.url);

async function call(method, path, body) {
  const headers = body ? { "Content-Type": "application/json" } : {};
  const response = await fetch(address(path), { method, headers, body: body && JSON.stringify(body) });
  const data = response.status === 204 ? null : await response.json();
  if (!response.ok) throw data;
  return data;
}

class RegretoptInterview extends HTMLElement {
  #words;
  #state = null;
  #busy = false;
  #title = html("h1");
  #alert = html("div", { role: "alert" });
  #screen = html("div");

  async connectedCallback() {
    if (this.shadowRoot) return;
    const styles = html("link", { rel: "stylesheet", href: address("static/interview.css") });
    this.attachShadow({ mode: "open" }).append(styles, this.#title, this.#alert, this.#screen);
    // On a shop's own page, keys work only while the focus is in here.
    (this.#isPage ? document : this).addEventListener("keydown", (event) => this.#press(event));
    if (this.#isPage) addEventListener("hashchange", () => this.#run(() => this.#open()));
    this.#words = new Words(await call("GET", "static/wording.json"));
    this.lang = this.#words.texts.language;
    this.#screen.append(this.#words.say("loading"));
    this.#run(() => this.#open());
  }

  get #isPage() {
    return this.hasAttribute("page");
  }

  // The id stays in the fragment, which browsers send to no server.
  get #remembered() {
    return this.#isPage ? location.hash.slice(1) : sessionStorage.getItem(`regretopt:${this.getAttribute("problem")}`);
  }

  set #remembered(id) {
    if (this.#isPage) history.replaceState(null, "", id ? `#${id}` : location.pathname + location.search);
    else sessionStorage.setItem(`regretopt:${this.getAttribute("problem")}`, id);
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.composedPath()[0].matches?.("input, select")) return;
    [...this.#screen.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key.toLowerCase())?.click();
  }

  async #run(work) {
    if (this.#busy) return;
    this.#busy = true;
    this.#screen.setAttribute("aria-busy", true);
    this.#alert.replaceChildren();
    try {
      await work();
    } catch (error) {
      await this.#report(error, work);
    } finally {
      this.#busy = false;
      this.#screen.setAttribute("aria-busy", false);
    }
  }

  async #report(error, work) {
    const words = this.#words;
    if (error.conflict) {
      const rules = error.conflict.map((rule) => words.rule(rule)).join("; ");
      this.#notify(words.say("impossible"), rules ? ` ${words.say("impossibleRules", { rules })}` : null);
    } else if (error.out_of_time) {
      this.#notify(words.say("outOfTime"));
    } else if (error.status === 409 && this.#state) {
      // Another tab has moved on.
      await this.#send("GET", "").catch(() => this.#notify(words.say("failed")));
    } else {
      this.#notify(words.say(error.status === 503 ? "busy" : "failed"), " ", button(words.say("retry"), () => this.#run(work)));
    }
  }

  #notify(...content) {
    this.#alert.replaceChildren(html("div", { class: "notice" }, content));
    this.#alert.scrollIntoView({ block: "nearest" });
  }

  #show(...content) {
    const hadFocus = this.#isPage || this.shadowRoot.activeElement;
    this.#screen.replaceChildren(html("div", {}, content));
    if (hadFocus) this.#screen.querySelector("h2").focus();
  }

  async #describe(name) {
    const problem = (this.#words.problem = await call("GET", `api/problems/${encodeURIComponent(name)}`));
    this.#title.textContent = problem.title;
    if (this.#isPage) document.title = problem.title;
    return problem;
  }

  async #open() {
    if (this.#remembered) {
      try {
        const state = await call("GET", `api/interviews/${encodeURIComponent(this.#remembered)}`);
        await this.#describe(state.problem);
        return await this.#present(state);
      } catch (error) {
        if (![404, 409].includes(error.status)) throw error;
        this.#notify(this.#words.say("gone"));
      }
    }
    const named = this.getAttribute("problem") ?? new URLSearchParams(location.search).get("problem");
    const titles = named ? { [named]: named } : await call("GET", "api/problems");
    const names = Object.keys(titles);
    return names.length === 1 ? this.#begin(names[0]) : this.#show(problemsScreen(this.#words, titles, this.#actions));
  }

  async #begin(name) {
    this.#remembered = "";
    this.#state = null;
    const money = (await this.#describe(name)).criteria.find((criterion) => criterion.money);
    return money ? this.#show(budgetScreen(this.#words, money, this.#actions)) : this.#start();
  }

  async #start(budget) {
    const context = JSON.parse(this.getAttribute("context") ?? "{}");
    const body = { problem: this.#words.problem.name, k: +(this.getAttribute("k") ?? 2), require: budget ? [budget] : [], context };
    return this.#present(await call("POST", "api/interviews", body));
  }

  #call(method, path, body) {
    return call(method, `api/interviews/${this.#state.id}${path}`, body);
  }

  async #send(method, path, body) {
    return this.#present(await this.#call(method, path, body));
  }

  async #present(state) {
    this.#state = state;
    this.#remembered = state.id;
    return state.question ? this.#show(questionScreen(this.#words, state, this.#actions)) : this.#finish();
  }

  async #finish() {
    const shortlist = this.#state.recommendation && (await this.#call("GET", `/recommendation?k=${SHORTLIST}`));
    this.#show(resultsScreen(this.#words, this.#state, shortlist, this.#actions));
    if (shortlist) this.dispatchEvent(new CustomEvent("regretopt-result", { detail: shortlist, bubbles: true }));
  }

  #actions = {
    open: (name) => this.#run(() => this.#begin(name)),
    start: (budget) => this.#run(() => this.#start(budget)),
    answer: (choice) => this.#run(() => this.#send("POST", "/answers", { question: this.#state.question.id, choice })),
    change: (question, choice) => this.#run(() => this.#send("PUT", `/answers/${question.id}`, { choice })),
    review: (question) => this.#show(reviewScreen(this.#words, this.#state, question, this.#actions)),
    resume: () => this.#run(() => this.#present(this.#state)),
    undo: () => this.#run(() => this.#send("POST", "/undo")),
    goOn: () => this.#run(() => this.#send("POST", "/continue", { tolerance: 0 })),
    finish: () => this.#run(() => this.#finish()),
    add: (requirement) => this.#run(() => this.#send("POST", "/requirements", requirement)),
    remove: (rule) => this.#run(() => this.#send("DELETE", `/requirements?${new URLSearchParams({ rule })}`)),
    possible: () => this.#call("GET", "/possible").catch(() => null),
    restart: () => this.#run(() => this.#begin(this.#state.problem)),
    forget: () => this.#run(() => this.#call("DELETE", "").then(() => this.#begin(this.#state.problem))),
  };
}

customElements.define("regretopt-interview", RegretoptInterview);
