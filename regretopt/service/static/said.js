// "What I said": one list of everything that stands, each to be changed or taken back.

import { cancelButton, leavingButtons, retraction, takeBack, undoButton } from "./actions.js";
import { button, form, heading, html, list, muted, row } from "./dom.js";
import { valueField } from "./fields.js";
import { subjectOf } from "./problem.js";
import { requirementForm } from "./requirements.js";
import { OPERATORS, parseRule } from "./rules.js";
import { numberOf, statementInWords } from "./statements.js";

const KINDS = { requirement: "strengthMust", assumption: "strengthMust" };

async function replaceRule(app, statement, rule) {
  if (statement.kind === "wish") await app.send("POST", "/wishes", rule);
  else await app.send("POST", "/requirements", { ...rule, replace: true });
  const stands = app.state.statements.some(({ kind, about }) => kind === statement.kind && about === statement.about);
  if (stands) await app.send(...retraction(statement));
}

function openEditor(app, { name, operator, value }, save) {
  const { words } = app;
  const subject = subjectOf(words, name);
  const field = valueField(words, subject, value);
  const submit = () => {
    const entered = field.read();
    if (entered === value) return app.frame.closeDialog();
    if (entered === undefined) return;
    app.run(async () => {
      await save(entered);
      await app.show(app.place, { news: words.say("changed") });
    });
  };
  const buttons = row(html("button", { class: "primary" }, words.say("save")), cancelButton(app));
  const amount = html(
    "label",
    { class: "amount" },
    operator && words.say(OPERATORS[operator]),
    field.control,
    subject.unit,
  );
  app.frame.openDialog(subject.label, form(submit, amount, field.doubt, buttons));
}

// What "Change" does, or null where a statement can only be taken back.
function editorOf(app, statement) {
  const { kind, about, value } = statement;
  if (kind === "answer") return () => app.go("review", about);
  if (kind === "favourite")
    return app.problem.openers.some(({ name }) => name === about) && (() => app.go("opener", about));
  if (kind === "enough") {
    const save = (entered) => app.send("POST", "/enough", { name: about, value: entered });
    return () => openEditor(app, { name: about, value }, save);
  }
  const rule = kind !== "assumption" && parseRule(about);
  if (!rule || (typeof rule.value !== "number" && !subjectOf(app.words, rule.name).levels)) return null;
  const save = (entered) => replaceRule(app, statement, { name: rule.name, operator: rule.operator, value: entered });
  return () => openEditor(app, rule, save);
}

const isInClash = ({ state }, { kind, about }) => kind === "answer" && state.conflict.some(({ id }) => id === about);

function entry(app, statement) {
  const { words, state } = app;
  const { kind, about, question } = statement;
  const what = statementInWords(words, statement);
  const number = numberOf(state, about);
  const clashes = isInClash(app, statement);
  const gone = question?.options.filter((option) => option.gone && option.title).map(({ title }) => title) ?? [];
  const edit = editorOf(app, statement);
  const editLabel = clashes ? words.say("conflictReview", { number }) : words.say("change");
  const named = (action) => ({ "aria-label": words.say("actionOn", { action, what }) });
  return [
    html(
      "div",
      {},
      html(
        "span",
        { class: "label" },
        kind === "answer" ? words.say("questionNumber", { number }) : words.say(KINDS[kind] ?? "saidPreference"),
      ),
      clashes && html("span", { class: "badge gone" }, words.say("conflictMark")),
      html("p", {}, what),
      gone.length > 0 && muted(words.say("saidGone", { names: words.list(gone) })),
    ),
    row(
      edit && button(editLabel, edit, named(editLabel)),
      button(words.say("takeBack"), () => takeBack(app, statement), named(words.say("takeBack"))),
    ),
  ];
}

export function backButton(app) {
  const text = app.words.say(app.state.question ? "backToQuestions" : "backToResults");
  return button(text, () => app.go("question"), { class: "primary" });
}

export async function saidScreen(app) {
  const { words } = app;
  const statements = await app.get("/statements");
  const clashesFirst = statements.toSorted((one, other) => isInClash(app, other) - isInClash(app, one));
  const entries = clashesFirst.map((statement) => entry(app, statement));
  const adding = requirementForm(app);
  return html(
    "div",
    { class: "narrow" },
    heading(words.say("saidTitle")),
    list(entries, { class: "entries panel" }) || muted(words.say("saidNothing")),
    row(backButton(app), undoButton(app)),
    adding && html("div", { class: "panel" }, html("h3", { class: "label" }, words.say("requirementOpen")), adding),
    row(leavingButtons(app)),
  );
}
