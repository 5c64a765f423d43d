// Options side by side, with their differences marked.

import { html } from "./dom.js";

export function cards(words, { options, lines }, { action, badge } = {}) {
  const card = (option, at) => {
    const name = option.title ?? words.say("option", { number: at + 1 });
    return html(
      "article",
      { class: `card panel ${badge && at === 0 ? "first" : ""}`, style: { gridRow: `span ${lines.length + 2}` } },
      html(
        "header",
        {},
        option.image && html("img", { src: option.image, alt: "", referrerpolicy: "no-referrer" }),
        badge && html("h4", {}, badge(at)),
        html("h3", {}, name),
      ),
      lines.map((line, place) =>
        html(
          "div",
          { class: `line ${line.differs || options.length === 1 ? "" : "same"} ${line.best.includes(at) ? "best" : ""}` },
          line.group && line.group !== lines[place - 1]?.group ? html("h4", { class: "group" }, line.group) : null,
          html("span", { class: "name" }, line.label),
          html("span", { class: "value" }, line.value_labels[at] ?? words.amount(line.values[at], line.unit)),
          line.best.includes(at) && html("span", { class: "unseen" }, words.say("better")),
        ),
      ),
      html(
        "footer",
        {},
        option.link && html("a", { href: option.link, target: "_blank", rel: "noopener noreferrer" }, words.say("details")),
        action?.(at, name),
      ),
    );
  };
  return html("div", { class: "cards" }, options.map(card));
}
