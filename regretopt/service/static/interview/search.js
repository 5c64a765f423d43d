// The search screen, which finds a product by its words so that it can be compared, explained or critiqued.

import { picture } from "../shared/cards.js";
import { button, fill, form, heading, html, list, muted, row } from "../shared/dom.js";
import { TYPING_PAUSE_MS } from "../shared/fields.js";
import { criterionOf, isPrice } from "../shared/wording.js";
import { backButton, consider } from "./actions.js";
import { likeThisButton } from "./alike.js";

const PAGE_SIZE = 10;
const LARGEST_PAGE = 50;

// Lists an option's criteria on one line, which tells apart products with the same title.
function criteriaSummary({ words, problem }, option) {
  const known = Object.entries(option.attributes).filter(([name]) => criterionOf(problem, name));
  const describe = ([name, value]) => {
    const { label, unit } = criterionOf(problem, name);
    return isPrice(problem, name) ? words.amount(value, unit) : `${label} ${words.level(name, value, unit)}`;
  };
  return known
    .toSorted(([one], [other]) => isPrice(problem, other) - isPrice(problem, one))
    .map(describe)
    .join(" · ");
}

// Lists the other values that a card shows, since the search may have matched one of them.
function detailsSummary({ words, problem }, option) {
  const elsewhere = [option.id, option.title, option.image, option.link];
  const isDetail = ([name, value]) => value != null && !criterionOf(problem, name) && !elsewhere.includes(`${value}`);
  const describe = ([name, value]) => `${words.name(name)} ${words.level(name, value)}`;
  return Object.entries(option.attributes).filter(isDetail).map(describe).join(" · ");
}

function matchEntry(app, { option, on_offer: isOnOffer }) {
  const { words, state } = app;
  const isBest = option.id === state.recommendation?.option.id;
  const action = (key, onclick) =>
    button(words.say(key), onclick, {
      "aria-label": words.say("actionOn", { action: words.say(key), what: option.title }),
    });
  return [
    picture(option),
    html(
      "div",
      {},
      html("strong", {}, option.title),
      isBest && html("span", { class: "badge" }, words.say("bestSoFar")),
      !isOnOffer && html("span", { class: "badge gone" }, words.say("searchExcluded")),
      [criteriaSummary(app, option), detailsSummary(app, option)].filter(Boolean).map((text) => muted(text)),
    ),
    row(
      isOnOffer && action("compare", () => consider(app, option)),
      likeThisButton(app, option, option.title),
      !isBest && action("whyNot", () => app.go("why", option.id)),
    ),
  ];
}

// Draws the search as it was left. `about` is its text, which the route keeps through a reload.
export async function searchScreen(app, about) {
  const { words, state } = app;
  if (app.search?.id !== state.id) app.search = { id: state.id, text: "", size: PAGE_SIZE };
  const { search } = app;
  search.text = about ?? "";
  const input = html("input", {
    type: "search",
    maxlength: 100,
    value: search.text,
    "aria-label": words.say("searchLabel"),
    placeholder: words.say("searchLabel"),
  });
  const count = html("p", { class: "muted", role: "status" });
  const found = html("div");
  let latest, timer;

  async function find(earlier = [], size = PAGE_SIZE) {
    const query = (latest = new URLSearchParams({
      q: input.value,
      size,
      offset: earlier.length,
      excluded: true,
    }));
    const { total, matches } = await app.get(`/options?${query}`);
    if (query !== latest) return;
    const shown = [...earlier, ...matches];
    search.size = Math.min(Math.max(shown.length, PAGE_SIZE), LARGEST_PAGE);
    const more = button(words.say("searchMore"), () => app.run(() => find(shown)));
    fill(count, words.say(total ? "searchCount" : "searchNone", { count: words.number(total) }));
    fill(
      found,
      list(
        shown.map((match) => matchEntry(app, match)),
        { class: "entries matches panel" },
      ),
      shown.length < total && row(more),
    );
  }

  // Typing must not lock the screen. If it fails, it is run again as an action, which reports the failure.
  function findQuietly() {
    if (!input.isConnected) return;
    app.routes.replace(app.route);
    find().catch(() => app.run(() => find()));
  }
  input.addEventListener("input", () => {
    search.text = app.route.about = input.value;
    clearTimeout(timer);
    timer = setTimeout(findQuietly, TYPING_PAUSE_MS);
  });
  await find([], search.size);
  return html(
    "div",
    { class: "narrow" },
    heading(words.say("searchTitle")),
    form(findQuietly, input),
    count,
    found,
    row(backButton(app)),
  );
}
