// Builds DOM elements, and the frame around every screen. Strings only ever become text nodes, so a product's name is
// never read as markup.

import { address } from "./client.js";
import { Surroundings } from "./surroundings.js";

const RIGHT_TO_LEFT_SCRIPTS = ["Adlm", "Arab", "Hebr", "Nkoo", "Rohg", "Syrc", "Thaa"];

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const fill = (element, ...children) => element.replaceChildren(...present(children));

export const button = (label, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, label);

export const submitButton = (label) => html("button", { class: "primary" }, label);

// Builds a screen's main heading, which takes the focus when the screen appears.
export const heading = (text) => html("h2", { tabindex: -1 }, text);

export const row = (...children) => html("div", { class: "row" }, children);

export const muted = (...children) => html("p", { class: "muted" }, children);

// Builds a list of the items that are present, or returns false if there is none.
export function list(items, attributes = {}) {
  const entries = items.filter(Boolean).map((item) => html("li", {}, item));
  return entries.length > 0 && html("ul", attributes, entries);
}

export const disclosure = (summary, ...children) => html("details", {}, html("summary", {}, summary), children);

export function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return html("form", { onsubmit }, children);
}

// The shadow DOM around every screen: the title, the links, the live regions and the dialog.
export class Frame {
  dismissLabel;
  #host;
  #stylesheets;
  #root = html("div", { class: "root", style: { fontSize: "medium" } });
  #frame = html("div", { class: "frame" });
  #title = html("h1", { hidden: true });
  #links = html("div", { class: "links" });
  #alert = html("div", { role: "alert" });
  #status = html("div", { role: "status", class: "news" });
  #screen = html("div", { class: "screen", "aria-busy": "true" });
  #dialog = html("dialog", { "aria-labelledby": "dialog-title" });

  // `stylesheets` are paths under static/.
  constructor(host, stylesheets) {
    this.#host = host;
    this.#stylesheets = stylesheets;
    this.surroundings = new Surroundings(host, this.#root);
    const top = html("div", { class: "top" }, this.#title, this.#links);
    this.#frame.append(top, this.#alert, this.#status, this.#screen, this.#dialog);
    this.#root.append(this.#frame);
    host.attachShadow({ mode: "open" }).append(this.#root);
    this.#dialog.addEventListener("click", (event) => event.target === this.#dialog && this.closeDialog());
  }

  // Loads the style sheets, or loads them again. It rejects if one cannot be fetched.
  loadStyles() {
    for (const link of this.#host.shadowRoot.querySelectorAll("link")) link.remove();
    const load = (name) =>
      new Promise((onload, onerror) => {
        this.#root.before(html("link", { rel: "stylesheet", href: address(`static/${name}`), onload, onerror }));
      });
    return Promise.all(this.#stylesheets.map(load));
  }

  // The direction is that of the wording's language, which may not be the site's.
  set language(tag) {
    const locale = new Intl.Locale(tag);
    const direction = RIGHT_TO_LEFT_SCRIPTS.includes(locale.maximize().script) ? "rtl" : "ltr";
    Object.assign(this.#root, { lang: tag, dir: direction });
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
    if (!this.#host.isPage) this.surroundings.adapt();
    if (!takesFocus) return;
    this.#screen.querySelector("h2")?.focus({ preventScroll: true });
    this.surroundings.reveal();
  }

  alert(content) {
    const label = { class: "dismiss", "aria-label": this.dismissLabel };
    const dismiss = this.dismissLabel && button(null, () => this.alert(null), label);
    fill(this.#alert, content && html("div", { class: "notice" }, content, dismiss));
  }

  // Returns what the site wrote inside the element, or else this content.
  fallback(...content) {
    return this.#host.textContent.trim() ? html("slot") : content;
  }

  announce(content) {
    fill(this.#status, content);
  }

  // Removes the outcome of the last action.
  clearNews() {
    this.#status.querySelector(".done")?.remove();
  }

  openDialog(title, ...content) {
    fill(this.#dialog, html("div", {}, html("h2", { id: "dialog-title" }, title), content));
    this.#dialog.showModal();
  }

  closeDialog() {
    this.#dialog.close();
    fill(this.#dialog);
  }

  handleKey(event) {
    const isTyping = event.composedPath()[0].matches?.("input, select, textarea");
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || isTyping || this.#dialog.open) return;
    const buttons = [...this.#screen.querySelectorAll("[data-key]")];
    buttons.find((each) => each.dataset.key === event.key.toLowerCase())?.click();
  }
}
