// The actions and controls that several screens share: answering, undoing, the form for requirements, and the sidebar.

import { partFinder } from "../configurator/finder.js";
import { picture } from "../shared/cards.js";
import { address, download } from "../shared/client.js";
import { button, disclosure, fill, form, html, muted, row } from "../shared/dom.js";
import { valueField } from "../shared/fields.js";
import {
  choiceFields,
  conditionInWords,
  isBudget,
  OPERATORS,
  ruleInWords,
  statementInWords,
} from "../shared/statements.js";
import { attributeOf, isPrice } from "../shared/wording.js";

const DOWNLOAD_MS = 60_000;

// Returns the method and path of the request that takes a statement back.
export const retraction = ({ kind, about }) => ["DELETE", `/statements?${new URLSearchParams({ kind, about })}`];

// Sends one change and then shows the screen `next`, by default the current one, with the notice `news`.
export function change(app, request, { next, news, from } = {}) {
  return app.run(async () => {
    await app.send(...request);
    await app.show(next, { news, from });
  });
}

export function answer(app, question, choice) {
  const from = { ...app.route, view: "review", about: question.id };
  return app.run(async () => {
    try {
      await app.send("POST", "/answers", { question: question.id, ...choiceFields(choice) });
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

// Shows the next step towards "Make sure". No ranking can close the bound while a favourite is unknown, so each one
// that is open is asked for first. `asked` names the opener that was just answered or skipped.
export async function continueToMakeSure(app, asked) {
  const names = app.problem.openers.map(({ name }) => name);
  const about = names.slice(names.indexOf(asked) + 1).find((name) => app.state.make_sure?.unstated.includes(name));
  if (about) return app.show({ view: "sure", about });
  await app.send("POST", "/make-sure");
  await app.show({ view: "question" });
}

export function makeSure(app) {
  return app.run(async () => {
    app.state = await app.get("");
    await continueToMakeSure(app);
  });
}

export function consider(app, option) {
  return change(app, ["POST", "/considered", { option: option.id }], { next: { view: "question" } });
}

export function undoneInWords({ words, state }, undone) {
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

// Returns the screen to show after an undo. An undone opening question is asked again.
function viewAfterUndo({ words, state }, undone) {
  const isOpening = state.answers.length === 0;
  if (isOpening && undone?.kind === "requirement" && isBudget(words, undone.about)) return { view: "budget" };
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

function buttonWithConfirmation(app, key, work) {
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

// Builds the link that starts a committee in a new tab, if the site offers committees.
export function committeeLink({ host, words, problem }) {
  const text = host.offersCommittees && problem?.criteria.length && words.say("committeeOffer");
  if (!text) return null;
  const href = address(`committee?${new URLSearchParams({ problem: problem.name })}`);
  return html("a", { href, target: "_blank", class: "aside" }, text);
}

// Links to the decision report of the interview or committee at this path. The page fetches the file itself, since the
// browser would show a refusal as the server's JSON.
export function reportLink(app, path) {
  const text = app.words.say("reportDownload");
  const save = async () => {
    const href = URL.createObjectURL(await download(`${path}/report`));
    html("a", { href, download: "decision.html" }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
  };
  const onclick = (event) => {
    event.preventDefault();
    app.run(save);
  };
  return text && html("a", { href: address(`${path}/report`), onclick, class: "aside" }, text);
}

export function restartAndDeleteButtons(app) {
  const { name } = app.problem;
  const forget = async () => {
    await app.erase();
    await app.begin(name, { news: app.words.say("forgotten"), replace: true });
  };
  return [buttonWithConfirmation(app, "restart", () => app.begin(name)), buttonWithConfirmation(app, "forget", forget)];
}

export function backButton(app) {
  const key = app.question ? "backToQuestions" : "backToResults";
  const text = app.words.say(app.problem.criteria.length > 0 ? key : "backToBuild");
  return button(text, () => app.go("question"), { class: "primary" });
}

function operatorsFor({ levels, prefer, isOrdered }) {
  if (levels) return isOrdered ? [">=", "==", "!="] : ["==", "!="];
  return prefer === "low" ? ["<=", ">="] : [">=", "<="];
}

// Fetches the levels that cannot be required. If the look-up fails, the server still refuses them.
function blockedLevels(app, { name }, operator) {
  return app.get(`/blocked?${new URLSearchParams({ name, at_least: operator === ">=" })}`).catch(() => []);
}

// Disables the blocked levels in their menu, and returns a sentence for each reason.
function greyLevels(words, { name, levels }, select, blocked) {
  levels.forEach((level, at) => (select.options[at].disabled = blocked.some(({ value }) => value === level)));
  if (select.selectedOptions[0]?.disabled) select.selectedIndex = [...select.options].findIndex((each) => !each.disabled);
  const keys = { requirement: "greyedByRule", requirements: "greyedByRules", answer: "greyedByAnswer" };
  return [...Map.groupBy(blocked, ({ reason, rule }) => rule ?? reason).values()].map((group) => {
    const { reason, rule } = group[0];
    const names = words.list(group.map(({ value }) => words.level(name, value)));
    return muted(words.say(keys[reason], { names, rule: rule && ruleInWords(words, rule) }));
  });
}

// Builds the form that adds a requirement or a wish from an attribute, an operator and a value.
export function requirementForm(app) {
  const { words, problem } = app;
  const numeric = problem.criteria.filter((criterion) => criterion.range && criterion.is_column);
  const names = new Set([...numeric.map(({ name }) => name), ...(problem.has_parts ? [] : problem.choosable)]);
  const subjects = [...names].map((name) => attributeOf(words, name));
  const finder = problem.has_parts ? partFinder(app) : null;
  if (!subjects.length) return finder;

  const select = (key, ...options) => html("select", { "aria-label": words.say(key) }, options);
  const option = (value, text) => html("option", { value }, text);
  const what = select(
    "requirementWhat",
    subjects.map(({ name, label }) => option(name, label)),
  );
  const how = select("requirementHow");
  const strength = select(
    "strength",
    option("/requirements", words.say("strengthMust")),
    option("/wishes", words.say("strengthNice")),
  );
  const slot = html("div", { class: "slot" });
  const reasons = html("div", { class: "greyed", role: "status" });
  let subject, field, latest;

  // Only a must-have can leave nothing, and "is not" hardly ever does.
  async function grey() {
    const asked = (latest = {});
    const canBlock = subject.levels && how.value !== "!=" && strength.value === "/requirements";
    const blocked = canBlock ? await blockedLevels(app, subject, how.value) : [];
    if (asked === latest) fill(reasons, subject.levels && greyLevels(words, subject, field.control, blocked));
  }

  function pickSubject() {
    subject = subjects[what.selectedIndex];
    field = valueField(words, subject);
    fill(
      how,
      operatorsFor(subject).map((operator) => option(operator, words.say(OPERATORS[operator]))),
    );
    fill(slot, field.control, field.feedback, reasons);
    fill(reasons);
  }

  function submit() {
    const rule = { name: subject.name, operator: how.value, value: field.read() };
    if (rule.value === undefined) return;
    const news = words.say("noted", { what: conditionInWords(words, rule) });
    const body = strength.value === "/requirements" ? { ...rule, replace: true } : rule;
    change(app, ["POST", strength.value, body], { news });
  }

  what.addEventListener("change", pickSubject);
  for (const control of [what, how, strength]) control.addEventListener("change", grey);
  // The form is on most screens, so nothing is looked up until it is used.
  slot.addEventListener("focusin", () => latest || grey());
  pickSubject();
  const add = html("button", {}, words.say("requirementAdd"));
  return [form(submit, html("div", { class: "requirement" }, what, how, slot, strength, add)), finder];
}

function bestSoFar({ words, problem, state }) {
  const { option, lines } = state.recommendation;
  const describe = (line) =>
    isPrice(problem, line.name) ? words.cell(line, 0) : `${line.label} ${words.cell(line, 0)}`;
  return html(
    "div",
    { class: "panel so-far" },
    html("h3", { class: "label" }, words.say("bestSoFar")),
    picture(option),
    option.title && html("strong", {}, option.title),
    muted(lines.slice(0, 3).map(describe).join(" · ")),
  );
}

function statementsPanel(app) {
  const { words, state } = app;
  const chip = (statement) => {
    const rule = statementInWords(words, statement);
    return button(rule, () => takeBack(app, statement), { "aria-label": words.say("requirementRemove", { rule }) });
  };
  const adding = requirementForm(app);
  return html(
    "div",
    { class: "panel" },
    html("h3", { class: "label" }, words.say("requirementsTitle")),
    html("div", { class: "chips removable" }, state.statements.filter(({ kind }) => kind !== "answer").map(chip)),
    adding && disclosure(words.say("requirementOpen"), adding),
  );
}

// Lays out a screen beside the best option so far and the person's requirements and wishes.
export function withSidebar(app, { showsBest }, main) {
  const best = showsBest && app.state.answers.length > 0 && bestSoFar(app);
  return html(
    "div",
    { class: "layout" },
    html("div", {}, main),
    html("div", { class: "sidebar" }, best, statementsPanel(app)),
  );
}
