// Holds an interview's state, runs one action at a time, and moves between screens.
//
// A route is `{id, problem, view, about}`: the interview, its problem, the name of a screen, and that screen's subject.

import { configuratorScreen } from "../configurator/screen.js";
import { IdempotentSender, request, RequestError } from "../shared/client.js";
import { button, heading, html } from "../shared/dom.js";
import { priceOf } from "../shared/wording.js";
import { committeeLink } from "./actions.js";
import { handleFailure, notices } from "./notices.js";
import { budgetScreen, firstView, openerScreen, questionScreen, reviewScreen } from "./questions.js";
import { builtScreen, resultsScreen, whyNotScreen } from "./results.js";
import { saidScreen } from "./said.js";
import { searchScreen } from "./search.js";

// The second tap of a double tap would otherwise land on the next screen.
const DOUBLE_TAP_MS = 400;
// The screens by name. Each is `(app, about) => content`, and may be async.
const SCREENS = {
  problems: problemsScreen,
  budget: budgetScreen,
  opener: openerScreen,
  sure: (app, name) => openerScreen(app, name, { beforeMakingSure: true }),
  question: questionScreen,
  review: reviewScreen,
  results: resultsScreen,
  said: saidScreen,
  search: searchScreen,
  why: whyNotScreen,
  build: configuratorScreen,
  built: builtScreen,
};

// The controller that every screen receives. `state` is the server's latest state of the interview.
export class App {
  route = {};
  ordersAll = false;
  // The version of the problem that is on screen. A screen that redraws itself in place keeps it up to date.
  drawnVersion = null;
  // The latest search: its interview's `id`, its `text` and the `size` of its list.
  search = null;
  // The revision at which each lasting notice was first shown.
  firstTold = new Map();
  screens = SCREENS;
  #state = null;
  #sender = new IdempotentSender();
  #running = null;

  constructor(host, frame, routes, words) {
    Object.assign(this, { host, frame, routes, words });
  }

  get state() {
    return this.#state;
  }

  set state(state) {
    this.#state = state;
    this.words.addConditions(state);
  }

  get problem() {
    return this.words.problem;
  }

  // The open question, if there is one to offer. A model without criteria is only configured.
  get question() {
    return this.problem.criteria.length > 0 ? this.state.question : null;
  }

  get isBusy() {
    return this.#running !== null;
  }

  // Whether the shop has changed its range since the screen was drawn, as far as `state` tells.
  get isOutdated() {
    return Boolean(this.state && this.drawnVersion) && this.state.problem_version !== this.drawnVersion;
  }

  // Runs an action unless one is already running. After a failure, "Try again" runs all of `work` again.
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
      this.frame.clearNews();
      this.frame.alert(await handleFailure(this, failure, () => this.run(work)));
    }
    if (!retry) this.#sender.clearKeys();
    await pause;
    this.frame.busy = false;
  }

  // Reads from the interview. With a body it is a POST, to an endpoint that records nothing.
  get(path, body) {
    return request(body ? "POST" : "GET", `api/interviews/${this.state.id}${path}`, body);
  }

  // Changes the interview and keeps its new state.
  async send(method, path, body) {
    if (body?.option) await this.#checkOptionIds();
    this.state = await this.#sender.send(method, `api/interviews/${this.state.id}${path}`, body);
  }

  // Reads the state again, and refuses to go on if the range has changed: an id that is a row's number may now be that
  // of another product.
  async #checkOptionIds() {
    this.state = await this.get("");
    if (this.isOutdated) throw new RequestError({ code: "outdated", retry: false });
  }

  // Redraws the screen if the range has changed, for someone who comes back to a tab. A failure can wait for an action.
  async catchUp() {
    const shown = this.state;
    const state = shown && !this.isBusy && (await this.get("").catch(() => null));
    if (state && this.state === shown && state.problem_version !== shown.problem_version) {
      await this.run(async () => {
        this.state = state;
        await this.redraw();
      });
    }
  }

  // Draws this screen again, or the question or the results if its subject has gone.
  async redraw() {
    const { view } = this.route;
    await this.show(view && view !== "why" ? this.route : { view: "question" }, { replace: true });
  }

  // Reads the problem again if the range has changed, and says so. It is for a screen that draws itself anew.
  async noteChanges() {
    const hasChanged = this.isOutdated;
    if (hasChanged) await this.#describe(this.state.problem);
    this.frame.announce(notices(this, null, hasChanged));
  }

  async start() {
    const k = Number(this.host.getAttribute("k") ?? 2);
    const body = { problem: this.problem.name, k, context: this.#context() };
    this.state = await this.#sender.send("POST", "api/interviews", body).catch((failure) => {
      if (failure.status !== 422 || failure.out_of_time) throw failure;
      throw this.#setUpError(failure.field === "k" ? "k" : "context", failure.message);
    });
  }

  #context() {
    try {
      return JSON.parse(this.host.getAttribute("context") ?? "{}");
    } catch (error) {
      throw this.#setUpError("context", error.message);
    }
  }

  // Blames one of the element's attributes, which the site wrote and the customer cannot mend.
  #setUpError(attribute, detail) {
    const value = this.host.getAttribute(attribute) ?? "";
    const reason = { key: "setUp", values: { cause: `${attribute}="${value}"` } };
    return new RequestError({ code: "set_up", detail, reason, retry: false });
  }

  // Draws a screen, by default this one again. `from` is where Back should lead, if not here.
  async show({ view, about } = this.route, { news, from = this.route, replace = false } = {}) {
    const hasChanged = this.isOutdated;
    const { problem: name, problem_version: version } = this.state ?? {};
    if (name && (name !== this.problem?.name || version !== this.problem.version)) await this.#describe(name);
    const route = { id: this.state?.id, problem: this.problem?.name, ...viewFor(this, view, about) };
    const content = await this.screens[route.view](this, route.about);
    if (replace || (route.view === from.view && route.about === from.about)) {
      this.routes.replace(route);
    } else {
      this.routes.replace({ ...from, id: from.id ?? (from.view === "budget" ? route.id : undefined) });
      this.routes.push(route);
    }
    this.route = route;
    this.drawnVersion = this.state?.problem_version ?? this.problem?.version;
    this.draw(content, topLinks(this));
    this.frame.announce(notices(this, news, hasChanged));
  }

  // Puts a screen and its links in the frame. A committee's page adds its own.
  draw(content, links) {
    this.frame.show(content, links);
  }

  // Goes to another screen. The state is read again, since another tab or the catalog may have changed it.
  go(view, about) {
    return this.run(async () => {
      if (view === "why") await this.#checkOptionIds();
      else if (this.state) this.state = await this.get("");
      await this.show({ view, about });
    });
  }

  async begin(name, options) {
    this.state = this.drawnVersion = null;
    await this.#describe(name);
    await this.show(await firstView(this), options);
  }

  async #describe(name) {
    this.words.problem = await request("GET", `api/problems/${encodeURIComponent(name)}`);
    this.frame.title = this.problem.title;
  }

  // Shows the stored route, when the page loads and after Back or Forward.
  async resume() {
    const route = this.routes.read();
    while (this.#running) await this.#running;
    return this.run(async () => {
      if (!route.id) return this.welcome();
      const state = await request("GET", `api/interviews/${encodeURIComponent(route.id)}`);
      this.state = state;
      return this.show(this.isOutdated && route.view === "why" ? { view: "question" } : route, { replace: true });
    });
  }

  // Shows the first screen of a visit that has no interview yet.
  async welcome() {
    const visited = this.routes.read().problem;
    const named = this.host.problemName ?? visited;
    const names = Object.keys(await request("GET", "api/problems"));
    const isMissing = Boolean(named) && !names.includes(named);
    // A name that never worked here is the site's mistake. Otherwise the shop has renamed or withdrawn the problem.
    if (isMissing && !visited && !this.host.isPage) throw this.#setUpError("problem", `there is no problem ${named}`);
    const options = { replace: true, news: isMissing && this.words.say("finderMoved") };
    const offered = named && !isMissing ? [named] : names;
    if (offered.length === 1) return this.begin(offered[0], options);
    this.state = this.words.problem = null;
    this.frame.title = this.words.say("finderTitle");
    return this.show({ view: "problems" }, options);
  }

  // Deletes the interview, if there is one, and forgets its id so that no button leads back to it.
  async erase() {
    if (this.state) await this.#sender.send("DELETE", `api/interviews/${this.state.id}`);
    this.state = null;
    this.routes.replace({ problem: this.problem.name });
  }
}

async function problemsScreen(app) {
  const titles = await request("GET", "api/problems");
  const choice = ([name, title]) => button(title, () => app.run(() => app.begin(name)));
  return html(
    "div",
    { class: "panel opening" },
    heading(app.words.say("chooseProblem")),
    html("div", { class: "menu" }, Object.entries(titles).map(choice)),
  );
}

// Returns the view to show. One from the history may have lost its subject, and the question or the results replace it.
function viewFor({ state, problem, search, screens }, view, about) {
  if (!state) return { view };
  if (!problem.criteria.length) {
    const isBuilt = ["built", "results"].includes(view) && state.recommendation;
    if (isBuilt) return { view: "built" };
    return ["build", "said"].includes(view) ? { view, about } : { view: "build" };
  }
  if (view === "search" && search?.id === state.id) about ??= search.text;
  const hasSubject = {
    problems: false,
    budget: Boolean(priceOf(problem)),
    opener: problem.openers.some((opener) => opener.name === about),
    sure: problem.openers.some((opener) => opener.name === about),
    question: Boolean(state.question),
    review: state.answers.some((answer) => answer.question === about),
    built: Boolean(state.recommendation),
    why: Boolean(about && state.recommendation),
  };
  if (Object.hasOwn(screens, view) && hasSubject[view] !== false) return { view, about };
  return { view: state.question ? "question" : "results" };
}

function topLinks(app) {
  const { words, state, route } = app;
  if (!state || ["budget", "opener", "sure"].includes(route.view)) return committeeLink(app);
  const link = (view, text) => button(text, () => app.go(view), { "aria-current": route.view === view && "page" });
  return [
    Boolean(state.recommendation?.option.title) && link("search", words.say("searchOpen")),
    app.problem.has_parts && link("build", words.say("buildOpen")),
    link("said", words.say("saidTitle")),
  ];
}

// Keeps the route in the browser's history. The interview's id stays in the fragment, which is sent to no server.
export class HistoryRouteStore {
  read() {
    const [id, view, subject] = location.hash.slice(1).split("/");
    // Unlike decodeURIComponent, this accepts an address that was cut short.
    const about = subject && new URLSearchParams(`about=${subject}`).get("about");
    return { about, ...history.state, id, view };
  }

  replace(route) {
    history.replaceState(route, "", this.#address(route));
  }

  push(route) {
    history.pushState(route, "", this.#address(route));
  }

  #address({ id, view, about }) {
    if (!id) return location.pathname + location.search;
    if (view === "question") return `#${id}`;
    return about && typeof about === "string" ? `#${id}/${view}/${encodeURIComponent(about)}` : `#${id}/${view}`;
  }
}

const keysInUse = new Set();

// Keeps the route in session storage, so that an embedded element leaves its site's history alone. Elements are told
// apart by their `id`, or else by their order.
export class TabRouteStore {
  #key;
  #route = {};

  constructor(problem, elementId) {
    const stem = ["regretopt", problem, elementId].filter(Boolean).join(":");
    this.#key = stem;
    for (let number = 2; keysInUse.has(this.#key); number++) this.#key = `${stem}:${number}`;
    this.claim();
  }

  claim() {
    keysInUse.add(this.#key);
  }

  release() {
    keysInUse.delete(this.#key);
  }

  read() {
    try {
      return { ...JSON.parse(sessionStorage.getItem(`${this.#key}/place`)), id: sessionStorage.getItem(this.#key) };
    } catch {
      return this.#route;
    }
  }

  replace(route) {
    this.#route = route;
    try {
      sessionStorage.setItem(this.#key, route.id ?? "");
      sessionStorage.setItem(`${this.#key}/place`, JSON.stringify(route));
    } catch {
      // The browser blocks storage, so the interview lasts until a reload.
    }
  }

  push(route) {
    this.replace(route);
  }
}
