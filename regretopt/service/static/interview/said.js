// The "What I said" screen, where each statement can be changed or taken back.

import { button, form, heading, html, list, muted, row, submitButton } from "../shared/dom.js";
import { valueField } from "../shared/fields.js";
import {
  choiceOf,
  conditionOf,
  OPERATORS,
  questionNumber,
  rankingInWords,
  statementInWords,
} from "../shared/statements.js";
import { attributeOf } from "../shared/wording.js";
import {
  backButton,
  cancelButton,
  requirementForm,
  restartAndDeleteButtons,
  takeBack,
  undoButton,
} from "./actions.js";

const KIND_LABELS = { requirement: "strengthMust", assumption: "strengthMust" };

function replaceRule(app, { kind, about }, rule) {
  return app.send("POST", kind === "wish" ? "/wishes" : "/requirements", { ...rule, instead_of: about });
}

function openEditor(app, { name, operator, value }, save) {
  const { words } = app;
  const subject = attributeOf(words, name);
  const field = valueField(words, { ...subject, usual: !operator && subject.range }, value);
  const submit = () => {
    const entered = field.read();
    if (entered === value) return app.frame.closeDialog();
    if (entered === undefined) return;
    app.run(async () => {
      await save(entered);
      await app.show(app.route, { news: words.say("changed") });
    });
  };
  const buttons = row(submitButton(words.say("save")), cancelButton(app));
  const amount = html(
    "label",
    { class: "amount" },
    operator && words.say(OPERATORS[operator]),
    field.control,
    subject.unit,
  );
  app.frame.openDialog(subject.label, form(submit, amount, field.feedback, buttons));
}

// Returns the handler of a statement's "Change" button, or a false value if it can only be taken back.
function editorOf(app, statement) {
  const { kind, about, value } = statement;
  if (kind === "answer") return () => app.go("review", about);
  if (kind === "favourite")
    return app.problem.openers.some(({ name }) => name === about) && (() => app.go("opener", about));
  if (kind === "enough") {
    const save = (entered) => app.send("POST", "/enough", { name: about, value: entered });
    return () => openEditor(app, { name: about, value }, save);
  }
  const rule = kind !== "assumption" && conditionOf(app.words, about);
  if (!rule) return null;
  const { levels, unit } = attributeOf(app.words, rule.name);
  // The editor works in the attribute's own unit, so it would misread a number that was stated in another.
  if (typeof rule.value === "number" ? rule.unit && rule.unit !== unit : !levels) return null;
  const save = (entered) => replaceRule(app, statement, { name: rule.name, operator: rule.operator, value: entered });
  return () => openEditor(app, rule, save);
}

const isInConflict = ({ state }, { kind, about }) => kind === "answer" && state.conflict.some(({ id }) => id === about);

// Lays out a ranked answer with a line for each place.
function rankingList(words, choice, question) {
  const entry = ({ place, names }) => [html("dt", {}, place), html("dd", {}, names)];
  return html("dl", { class: "places" }, rankingInWords(words, choice, question).map(entry));
}

function statementEntry(app, statement) {
  const { words, state } = app;
  const { kind, about, question } = statement;
  const what = statementInWords(words, statement);
  const choice = question && choiceOf(statement);
  const number = questionNumber(state, about);
  const conflicts = isInConflict(app, statement);
  const gone = question?.options.filter((option) => option.gone && option.title).map(({ title }) => title) ?? [];
  const edit = editorOf(app, statement);
  const editLabel = conflicts ? words.say("conflictReview", { number }) : words.say("change");
  const named = (action) => ({ "aria-label": words.say("actionOn", { action, what }) });
  return [
    html(
      "div",
      {},
      html(
        "span",
        { class: "label" },
        kind === "answer" ? words.say("questionNumber", { number }) : words.say(KIND_LABELS[kind] ?? "saidPreference"),
      ),
      conflicts && html("span", { class: "badge gone" }, words.say("conflictMark")),
      choice && typeof choice === "object" ? rankingList(words, choice, question) : html("p", {}, what),
      gone.length > 0 && muted(words.say("saidGone", { names: words.list(gone) })),
    ),
    row(
      edit && button(editLabel, edit, named(editLabel)),
      button(words.say("takeBack"), () => takeBack(app, statement), named(words.say("takeBack"))),
    ),
  ];
}

export async function saidScreen(app) {
  const { words } = app;
  const statements = await app.get("/statements");
  const conflictsFirst = statements.toSorted((one, other) => isInConflict(app, other) - isInConflict(app, one));
  const entries = conflictsFirst.map((statement) => statementEntry(app, statement));
  const adding = requirementForm(app);
  return html(
    "div",
    { class: "narrow" },
    heading(words.say("saidTitle")),
    list(entries, { class: "entries panel" }) || muted(words.say("saidNothing")),
    row(backButton(app), undoButton(app)),
    adding && html("div", { class: "panel" }, html("h3", { class: "label" }, words.say("requirementOpen")), adding),
    row(restartAndDeleteButtons(app)),
  );
}
