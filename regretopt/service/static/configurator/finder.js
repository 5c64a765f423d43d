// Finds a part by words or by group, and makes it a must-have or a wish, or leaves it out.

import { cancelButton, change } from "../interview/actions.js";
import { button, fill, html, muted, row } from "../shared/dom.js";
import { TYPING_PAUSE_MS } from "../shared/fields.js";
import { partInWords, partName } from "../shared/statements.js";
import { PartsQuery } from "./query.js";

function openMenu(app, group, part) {
  const { words } = app;
  const what = partInWords(words, group, part);
  const rule = { name: part.name, value: part.value };
  const choice = (label, path, body) =>
    button(label, () => change(app, ["POST", path, body], { news: words.say("noted", { what: label }) }));
  app.frame.openDialog(
    what,
    html(
      "div",
      { class: "menu" },
      choice(words.say("mustHave", { rule: what }), "/picks", rule),
      choice(words.say("saidWish", { rule: what }), "/wishes", rule),
      part.label && choice(words.say("buildWithout", { part: what }), "/picks", { ...rule, operator: "!=" }),
    ),
    row(cancelButton(app, { class: "quiet" })),
  );
}

function matchesOf(app, group, unit) {
  const { words } = app;
  const entry = (part) =>
    button(
      [
        html(
          "span",
          { class: "what" },
          partName(words, part),
          part.family && html("small", {}, part.family),
          !part.possible && html("small", {}, words.say("buildInTheWay")),
        ),
        Boolean(part.price) && html("span", { class: "cost" }, words.surcharge(part.price, unit)),
      ],
      () => openMenu(app, group, part),
      { class: part.possible ? "part-row" : "part-row impossible", "aria-haspopup": "dialog" },
    );
  const count = group.total - group.parts.length;
  return [html("h4", {}, group.label), group.parts.map(entry), count > 0 && muted(words.say("buildNarrow", { count }))];
}

// Builds the search box, the menu of groups and the matches. It asks the server nothing until its form is opened.
export function partFinder(app) {
  const { words } = app;
  const query = new PartsQuery(app);
  const label = words.say("buildFind");
  const search = html("input", { type: "search", "aria-label": label, placeholder: label, maxlength: 100 });
  const allGroups = html("option", { value: "" }, words.say("buildAllGroups"));
  const groups = html("select", { "aria-label": words.say("buildGroup") }, allGroups);
  const status = html("p", { class: "muted", role: "status" });
  const matches = html("div", { class: "matches" });
  let timer, latest;

  async function listGroups() {
    const all = new PartsQuery(app);
    all.groupCount = Infinity;
    const option = ({ name, label }) => html("option", { value: name }, label);
    fill(groups, allGroups, (await all.fetch()).groups.map(option));
  }

  async function find() {
    const asked = (latest = {});
    query.search(search.value.trim(), groups.value);
    if (groups.value) query.show(groups.value, Infinity);
    const build = query.query || groups.value ? await query.fetch() : null;
    if (asked !== latest) return;
    const count = build?.groups.reduce((sum, group) => sum + group.total, 0);
    fill(status, build && words.say(count ? "buildFound" : "buildNoMatch", { count }));
    fill(matches, build?.groups.map((group) => matchesOf(app, group, build.price?.unit)));
  }

  // If it fails, it is run again as an action, which reports the failure.
  const quietly = (work) => work().catch(() => app.run(work));
  search.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => quietly(find), TYPING_PAUSE_MS);
  });
  groups.addEventListener("change", () => quietly(find));
  const finder = html("div", { class: "part-finder" }, search, groups, status, matches);
  const observer = new ResizeObserver(() => {
    if (!finder.checkVisibility()) return;
    observer.disconnect();
    quietly(listGroups);
  });
  observer.observe(finder);
  return finder;
}
