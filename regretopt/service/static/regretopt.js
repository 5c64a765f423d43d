// Defines <regretopt-interview problem="name" k="2" context="{}" committees>, which a site embeds. With the attribute
// `page`, the element is the whole page and owns the address and the history.

import { App, HistoryRouteStore, TabRouteStore } from "./interview/app.js";
import { Frame } from "./shared/dom.js";
import { loadWording } from "./shared/wording.js";

class RegretoptInterview extends HTMLElement {
  #frame;
  #routes;
  #connection;

  get isPage() {
    return this.hasAttribute("page");
  }

  // A site that embeds the element may not want its visitors led to another.
  get offersCommittees() {
    return this.isPage || this.hasAttribute("committees");
  }

  get problemName() {
    return this.getAttribute("problem") ?? new URLSearchParams(location.search).get("problem");
  }

  connectedCallback() {
    if (this.#frame) this.#routes.claim?.();
    else this.#build();
    this.#connection = new AbortController();
    if (!this.isPage) this.#frame.surroundings.follow(this.#connection.signal);
  }

  #build() {
    this.#frame = new Frame(this, ["interview.css", "configurator/style.css"]);
    this.#routes = this.isPage ? new HistoryRouteStore() : new TabRouteStore(this.problemName, this.id);
    // On a shop's own page, keys work only while the focus is in here.
    (this.isPage ? document : this).addEventListener("keydown", (event) => this.#frame.handleKey(event));
    this.#load();
  }

  disconnectedCallback() {
    this.#routes.release?.();
    this.#connection.abort();
  }

  async #load() {
    const words = await loadWording(this.#frame);
    const app = new App(this, this.#frame, this.#routes, words);
    (this.isPage ? document.documentElement : this).lang = words.language;
    if (this.isPage) addEventListener("popstate", () => app.resume());
    document.addEventListener("visibilitychange", () => !document.hidden && this.isConnected && app.catchUp());
    await app.resume();
  }
}

customElements.define("regretopt-interview", RegretoptInterview);
