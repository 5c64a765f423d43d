// A question, and an earlier one looked at again.

import { answer, change, undoButton } from "./actions.js";
import { cards } from "./cards.js";
import { button, heading, html, muted, row } from "./dom.js";
import { openLineMenu } from "./line-menu.js";
import { withSidebar } from "./sidebar.js";
import { answerInWords, numberOf } from "./statements.js";

const STAGES = ["progressEarly", "progressMiddle", "progressLate"];
const SLIVER = 0.02;
const PURPOSES = { again: "askedAgain", unlike: "askedUnlike", requested: "askedRequested" };

// The end is near once the probable loss is a sliver of what was at stake at first, or at the last look afield.
function stageOf({ answers, question, recommendation }) {
  const telling = answers.filter(({ choice }) => choice !== "skip").length;
  if (telling < 3) return 0;
  const isSmall = recommendation.probable_loss <= SLIVER * answers[0].max_regret_before;
  return question.purpose === "unlike" || (telling > 3 && isSmall) ? 2 : 1;
}

function progress({ words, state }) {
  const stage = stageOf(state);
  const marks = STAGES.map((_, at) => html("span", { class: at <= stage && "reached" }));
  return html(
    "p",
    { class: "progress" },
    html("strong", {}, words.say("questionNumber", { number: state.answers.length + 1 })),
    html("span", { class: "marks", "aria-hidden": "true" }, marks),
    html("span", {}, words.say(STAGES[stage])),
  );
}

function chooseButton({ words }, choose) {
  return (at, name) =>
    button(words.say("choose"), () => choose(at), {
      class: "primary",
      "data-key": at + 1,
      "aria-label": words.say("chooseNamed", { name }),
    });
}

export function questionScreen(app) {
  const { words } = app;
  const { question } = app.state;
  const choose = (choice) => answer(app, question, choice);
  const other = (choice) => button(words.say(choice), () => choose(choice), { "data-key": choice[0] });
  const onLine = (line, at) => openLineMenu(app, question.options[at], line, at);
  return withSidebar(app, { showsBest: true }, [
    progress(app),
    heading(words.say("questionTitle")),
    muted(words.say(PURPOSES[question.purpose] ?? "lineHint")),
    cards(app, question, { action: chooseButton(app, choose), onLine }),
    html("div", { class: "row even" }, ["tie", "none", "skip"].map(other)),
    row(
      undoButton(app),
      button(words.say("finish"), () => app.go("results"), { class: "end" }),
    ),
    html("p", { class: "muted keys" }, words.say("keys")),
  ]);
}

export async function reviewScreen(app, id) {
  const { words, state } = app;
  const statements = await app.get("/statements");
  const { question, value } = statements.find(({ kind, about }) => kind === "answer" && about === id);
  const revise = (choice) => {
    const news = words.say("noted", { what: answerInWords(words, choice, question) });
    return change(app, ["PUT", `/answers/${id}`, { choice }], { next: { view: "question" }, news });
  };
  const choose = chooseButton(app, revise);
  const action = (at, name) => !question.options[at].gone && choose(at, name);
  return html(
    "div",
    { class: "narrow" },
    heading(words.say("reviewTitle", { number: numberOf(state, id) })),
    muted(words.say("reviewSaid", { what: answerInWords(words, value, question) })),
    cards(app, question, { action, marked: value }),
    row(
      ["tie", "none"].map((choice) => button(words.say(choice), () => revise(choice), { "data-key": choice[0] })),
      button(words.say("reviewKeep"), () => app.go("question"), { class: "end" }),
    ),
  );
}
