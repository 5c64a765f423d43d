// The screens by name. Each is `(app, about) => content`, and may be async.

import { committeeLink } from "./actions.js";
import { request } from "./client.js";
import { button, heading, html } from "./dom.js";
import { MODEL_SCREENS, modelLinks } from "./models.js";
import { budgetScreen, openerScreen } from "./opening.js";
import { priceOf } from "./problem.js";
import { questionScreen, reviewScreen } from "./question.js";
import { resultsScreen } from "./results.js";
import { saidScreen } from "./said.js";
import { searchScreen } from "./search.js";
import { whyNotScreen } from "./why-not.js";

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

export const SCREENS = {
  problems: problemsScreen,
  budget: budgetScreen,
  opener: openerScreen,
  question: questionScreen,
  review: reviewScreen,
  results: resultsScreen,
  said: saidScreen,
  search: searchScreen,
  why: whyNotScreen,
  ...MODEL_SCREENS,
};

// The history may hold a screen that no longer has a subject. The question stands in, or else the results.
export function viewFor({ state, problem }, view, about) {
  if (!state) return { view };
  const hasSubject = {
    problems: false,
    budget: Boolean(priceOf(problem)),
    opener: problem.openers.some((opener) => opener.name === about),
    question: Boolean(state.question),
    review: state.answers.some((answer) => answer.question === about),
    why: Boolean(about && state.recommendation),
  };
  if (Object.hasOwn(SCREENS, view) && hasSubject[view] !== false) return { view, about };
  return { view: state.question ? "question" : "results" };
}

export function links(app) {
  const { words, state, place } = app;
  if (!state || ["budget", "opener"].includes(place.view)) return committeeLink(app);
  const link = (view, text) => button(text, () => app.go(view), { "aria-current": place.view === view && "page" });
  return [
    Boolean(state.recommendation?.option.title) && link("search", words.say("searchOpen")),
    modelLinks(app),
    link("said", words.say("saidTitle")),
  ];
}
