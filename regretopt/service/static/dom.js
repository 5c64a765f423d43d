// Builds elements. Text only ever becomes text nodes, so a product's name is never read as markup.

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

// Each screen has one, and it takes the focus when the screen appears.
export const heading = (text) => html("h2", { tabindex: -1 }, text);

export const row = (...children) => html("div", { class: "row" }, children);

export const muted = (...children) => html("p", { class: "muted" }, children);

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
