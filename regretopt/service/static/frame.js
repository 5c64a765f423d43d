// What surrounds every screen: the title, the live regions and dialogs.

import { address } from "./client.js";
import { button, fill, html } from "./dom.js";

export class Frame {
  dismissLabel;
  #host;
  #title = html("h1", { hidden: true });
  #links = html("div", { class: "links" });
  #alert = html("div", { role: "alert" });
  #status = html("div", { role: "status", class: "news" });
  #screen = html("div", { class: "screen", "aria-busy": "true" });
  #dialog = html("dialog", { "aria-labelledby": "dialog-title" });

  constructor(host, stylesheets) {
    this.#host = host;
    const styles = stylesheets.map((name) => html("link", { rel: "stylesheet", href: address(`static/${name}`) }));
    const top = html("div", { class: "top" }, this.#title, this.#links);
    host.attachShadow({ mode: "open" }).append(...styles, top, this.#alert, this.#status, this.#screen, this.#dialog);
    this.#dialog.addEventListener("click", (event) => event.target === this.#dialog && this.closeDialog());
  }

  set title(text) {
    this.#title.textContent = text;
    this.#title.hidden = false;
    if (this.#host.isPage) document.title = text;
  }

  set busy(isBusy) {
    this.#screen.setAttribute("aria-busy", String(isBusy));
    this.#host.toggleAttribute("busy", isBusy);
  }

  show(content, links) {
    const takesFocus = this.#host.isPage || this.#host.shadowRoot.activeElement;
    this.closeDialog();
    fill(this.#screen, content);
    fill(this.#links, links);
    if (!takesFocus) return;
    this.#screen.querySelector("h2")?.focus({ preventScroll: true });
    if (this.#host.getBoundingClientRect().top < 0) this.#host.scrollIntoView();
  }

  alert(content) {
    const label = { class: "dismiss", "aria-label": this.dismissLabel };
    const dismiss = this.dismissLabel && button(null, () => this.alert(null), label);
    fill(this.#alert, content && html("div", { class: "notice" }, content, dismiss));
  }

  tell(content) {
    fill(this.#status, content);
  }

  openDialog(title, ...content) {
    fill(this.#dialog, html("div", {}, html("h2", { id: "dialog-title" }, title), content));
    this.#dialog.showModal();
  }

  closeDialog() {
    this.#dialog.close();
    fill(this.#dialog);
  }

  press(event) {
    const isTyping = event.composedPath()[0].matches?.("input, select, textarea");
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || isTyping || this.#dialog.open) return;
    const buttons = [...this.#screen.querySelectorAll("[data-key]")];
    buttons.find((each) => each.dataset.key === event.key.toLowerCase())?.click();
  }
}
