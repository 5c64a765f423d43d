// The winner with its reasons, the alternatives with what they trade, and how sure that is.

import { askMore, committeeLink, leavingButtons, undoButton } from "./actions.js";
import { cards } from "./cards.js";
import { button, heading, html, list, muted, row } from "./dom.js";
import { confidence, proof } from "./proof.js";
import { tradeCost, tradeLabel, winnerReasons } from "./reasons.js";
import { withSidebar } from "./sidebar.js";

const SHORTLIST = 3;
const STOP_REASONS = {
  confident: "stopConfident",
  proven: "stopProven",
  tolerance: "stopTolerance",
  max_questions: "stopEnough",
  exhausted: "stopExhausted",
  out_of_time: "stopOutOfTime",
};

// The shortlist is worth showing even where there was no time to explain it.
const explanationOf = (app, rival) =>
  app.get(`/explanation?${new URLSearchParams({ rival: rival.id })}`).catch((failure) => {
    if (failure.retry) throw failure;
    return null;
  });

function winner(app, shortlist, explanations) {
  const { words, state } = app;
  const reasons = list(winnerReasons(app, shortlist.option, explanations), { class: "reasons" });
  const stopped = state.question ? "stopEarly" : (STOP_REASONS[state.stop_reason] ?? "stopEnough");
  const canAsk = state.question || (shortlist.rival && state.stop_reason !== "exhausted");
  return html(
    "div",
    { class: "winner" },
    cards(app, shortlist, { only: [0], marked: 0, whole: true, badge: () => words.say("bestMatch") }),
    reasons && html("div", { class: "panel" }, html("h3", {}, words.say("reasonsTitle")), reasons),
    html(
      "div",
      { class: "panel sure" },
      html("h3", {}, words.say("confidenceTitle")),
      confidence(app, shortlist),
      // A catalog's rows have all been weighed, so there an unfinished search only loosens the bound.
      shortlist.cut_short && !shortlist.option.title && muted(words.say("cutShort")),
      muted(words.say(stopped)),
      canAsk && row(button(words.say("keepGoing"), () => askMore(app))),
    ),
  );
}

function alternatives(app, shortlist, explanations) {
  const { words } = app;
  const action = (at, what) =>
    button(words.say("whyNot"), () => app.go("why", shortlist.options[at].id), {
      "aria-label": words.say("actionOn", { action: words.say("whyNot"), what }),
    });
  const badge = (at) => tradeLabel(app, explanations[at - 1]);
  const note = (at) => muted(tradeCost(app, explanations[at - 1]));
  const only = explanations.map((_, at) => at + 1);
  return [
    html("h3", { class: "section" }, words.say("alternativesTitle")),
    html("div", { class: "alternatives" }, cards(app, shortlist, { only, badge, note, action, whole: true })),
  ];
}

export async function resultsScreen(app) {
  const { words, state } = app;
  const buttons = row(undoButton(app), leavingButtons(app), committeeLink(app));
  if (!state.recommendation) return withSidebar(app, {}, [heading(words.say("noOptions")), buttons]);
  const shortlist = await app.get(`/recommendation?k=${SHORTLIST}`);
  const explanations = await Promise.all(shortlist.options.slice(1).map((rival) => explanationOf(app, rival)));
  // A listener should find the results on the page.
  setTimeout(() => app.host.dispatchEvent(new CustomEvent("regretopt-result", { detail: shortlist, bubbles: true })));
  return withSidebar(app, {}, [
    heading(words.say("resultsTitle")),
    app.resultsNote && muted(app.resultsNote),
    winner(app, shortlist, explanations),
    explanations.length > 0 && alternatives(app, shortlist, explanations),
    html("div", { class: "panel" }, proof(app, shortlist)),
    buttons,
  ]);
}
