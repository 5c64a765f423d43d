// What the buttons do to an interview.

import { address } from "./client.js";
import { button, html, row } from "./dom.js";
import { isBudget } from "./rules.js";
import { statementInWords } from "./statements.js";

export const retraction = ({ kind, about }) => ["DELETE", `/statements?${new URLSearchParams({ kind, about })}`];

// One change, and then a screen: by default the same one.
export function change(app, request, { next, news, from } = {}) {
  return app.run(async () => {
    await app.send(...request);
    await app.show(next, { news, from });
  });
}

export function answer(app, question, choice) {
  const from = { ...app.place, view: "review", about: question.id };
  return app.run(async () => {
    try {
      await app.send("POST", "/answers", { question: question.id, choice });
    } catch (failure) {
      throw Object.assign(failure, { question });
    }
    await app.show({ view: "question" }, { from });
  });
}

export function takeBack(app, statement) {
  const news = app.words.say("tookBack", { what: statementInWords(app.words, statement) });
  return change(app, retraction(statement), { news });
}

export function askMore(app) {
  return app.run(async () => {
    app.state = await app.get("");
    if (!app.state.question) await app.send("POST", "/continue", { tolerance: 0 });
    await app.show({ view: "question" });
  });
}

export function consider(app, option) {
  return change(app, ["POST", "/considered", { option: option.id }], { next: { view: "question" } });
}

function undoneInWords({ words, state }, undone) {
  if (undone?.kind === "answer") {
    const question = state.question?.id === undone.about ? state.question : null;
    return words.say("undid", { what: statementInWords(words, { ...undone, question }) });
  }
  if (undone?.kind === "retraction") return words.say("undidRetraction");
  if (undone?.kind === "critique") return words.say("undid", { what: `${words.say(undone.value)} (${undone.label})` });
  if (undone?.kind === "continuation") return words.say("undid", { what: words.say("keepGoing") });
  if (undone?.kind === "option to consider") return words.say("undidConsidered", { name: undone.label ?? "" });
  const isStatement = ["requirement", "wish", "favourite", "enough"].includes(undone?.kind);
  return isStatement ? words.say("undid", { what: statementInWords(words, undone) }) : words.say("undidStep");
}

// What was said in the opening is asked again.
function viewAfterUndo({ problem, state }, undone) {
  const isOpening = state.answers.length === 0;
  if (isOpening && undone?.kind === "requirement" && isBudget(problem, undone.about)) return { view: "budget" };
  if (isOpening && undone?.kind === "favourite") return { view: "opener", about: undone.about };
  return { view: "question" };
}

export function undoButton(app) {
  // The revision keeps this tab from undoing what another has done since.
  const { revision } = app.state;
  const undo = async () => {
    await app.send("POST", "/undo", { revision });
    const { undone } = app.state;
    await app.show(viewAfterUndo(app, undone), { news: undoneInWords(app, undone), replace: true });
  };
  return button(app.words.say("undo"), () => app.run(undo), { disabled: !app.state.can_undo, "data-key": "u" });
}

export const cancelButton = (app, attributes) =>
  button(app.words.say("cancel"), () => app.frame.closeDialog(), attributes);

function confirmed(app, key, work) {
  const { words } = app;
  const yes = button(words.say(`${key}Yes`), () => app.run(work), { class: "primary" });
  const ask = () =>
    app.frame.openDialog(
      words.say(key),
      html("p", {}, words.say(`${key}Confirm`)),
      row(yes, cancelButton(app, { autofocus: true })),
    );
  return button(words.say(key), ask, { class: "quiet" });
}

// It opens beside the interview, which goes on.
export function committeeLink({ host, words, problem }) {
  const text = host.offersCommittees && problem && words.say("committeeOffer");
  if (!text) return null;
  const href = address(`committee?${new URLSearchParams({ problem: problem.name })}`);
  return html("a", { href, target: "_blank", class: "aside" }, text);
}

export function leavingButtons(app) {
  const { name } = app.problem;
  const forget = async () => {
    await app.erase();
    await app.begin(name, { news: app.words.say("forgotten"), replace: true });
  };
  return [confirmed(app, "restart", () => app.begin(name)), confirmed(app, "forget", forget)];
}
