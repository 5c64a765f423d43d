// <regretopt-interview problem="name" k="2" context="{}" committees>, or with `page` as a whole page.

import { App } from "./app.js";
import { request } from "./client.js";
import { button, muted, row } from "./dom.js";
import { Frame } from "./frame.js";
import { HistoryMemory, TabMemory } from "./memory.js";
import { STYLESHEETS } from "./models.js";
import { Words } from "./words.js";

class RegretoptInterview extends HTMLElement {
  #frame;
  #memory;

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
    if (this.#frame) return this.#memory.claim?.();
    this.#frame = new Frame(this, ["interview.css", "cards.css", "screens.css", ...STYLESHEETS]);
    this.#memory = this.isPage ? new HistoryMemory() : new TabMemory(this.problemName, this.id);
    // On a shop's own page, keys work only while the focus is in here.
    (this.isPage ? document : this).addEventListener("keydown", (event) => this.#frame.press(event));
    this.#load();
  }

  disconnectedCallback() {
    this.#memory.release?.();
  }

  async #load() {
    this.#frame.alert(null);
    const texts = await request("GET", "static/wording.json").catch(() => null);
    if (!texts) {
      // The only words that cannot come from the wording.
      this.#frame.alert(["This page could not be loaded.", row(button("Try again", () => this.#load()))]);
      return;
    }
    const words = new Words(texts);
    this.#frame.dismissLabel = words.say("dismiss");
    const app = new App(this, this.#frame, this.#memory, words);
    (this.isPage ? document.documentElement : this).lang = words.language;
    if (this.isPage) addEventListener("popstate", () => app.resume());
    this.#frame.show(muted(words.say("loading")));
    await app.resume();
  }
}

customElements.define("regretopt-interview", RegretoptInterview);
