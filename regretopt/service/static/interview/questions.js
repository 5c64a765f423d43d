// The screens that ask: a comparison, the review of an earlier one, and the opening questions about the budget and
// favourites.

import { cards } from "../shared/cards.js";
import { button, form, heading, html, muted, row, submitButton } from "../shared/dom.js";
import { numberField, slider } from "../shared/fields.js";
import {
  answerInWords,
  choiceFields,
  choiceOf,
  conditionInWords,
  isBudget,
  questionNumber,
  statementInWords,
} from "../shared/statements.js";
import { attributeOf, criterionOf, hasDirection, priceOf } from "../shared/wording.js";
import { answer, cancelButton, change, continueToMakeSure, retraction, undoButton, withSidebar } from "./actions.js";
import { critique, critiqueInWords, likeThisButton, passedOver, requestBadge } from "./alike.js";
import { rankingCards } from "./ranking.js";

const STAGES = ["progressEarly", "progressMiddle", "progressLate"];
const SMALL_SHARE = 0.02;
const PURPOSES = { again: "askedAgain", unlike: "askedUnlike", requested: "askedRequested" };
const MOST_CHIPS = 12;

// Estimates the interview's progress as an index into STAGES. It is nearly over once the probable loss is a small share
// of the first max regret, or at the closing question about an unlike option.
function stageOf({ answers, question, recommendation }) {
  const informative = answers.filter(({ choice }) => choice !== "skip").length;
  if (informative < 3) return 0;
  const isSmall = recommendation.probable_loss <= SMALL_SHARE * answers[0].max_regret_before;
  return question.purpose === "unlike" || (informative > 3 && isSmall) ? 2 : 1;
}

// Draws how far the max regret has come towards the tolerance since the person asked to make sure.
export function boundBar({ words, state: { progress } }) {
  const now = words.say("sureNow", { loss: words.loss(progress.max_regret) });
  const goal = words.say("sureGoal", { loss: words.loss(progress.tolerance) });
  const percent = Math.floor(100 * progress.share);
  const bar = {
    class: "track",
    role: "progressbar",
    "aria-label": words.say("sureBar"),
    "aria-valuenow": percent,
    "aria-valuetext": words.list([now, goal], "unit"),
  };
  return html(
    "div",
    { class: "bound" },
    html("div", bar, html("span", { style: { width: `${percent}%` } })),
    html("p", { "aria-hidden": "true" }, html("strong", {}, now), html("span", {}, goal)),
  );
}

function progress(app) {
  const { words, state } = app;
  if (state.progress) {
    const { answers, most_answers: most } = state.progress;
    // A question that the person asked for is shown even beyond the limit.
    const count = words.say("sureCount", { number: answers + 1, most: Math.max(most, answers + 1) });
    return [html("p", { class: "progress" }, html("strong", {}, count)), boundBar(app)];
  }
  if (state.answers.length < app.questionCount) {
    const [number, most] = [state.answers.length + 1, app.questionCount];
    const marks = Array.from({ length: most }, (_, at) => html("span", { class: at < number && "reached" }));
    return html(
      "p",
      { class: "progress" },
      html("strong", {}, words.say("committeeRanking", { number, most })),
      html("span", { class: "marks counted", "aria-hidden": "true" }, marks),
    );
  }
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

const isRanked = (question) => question.options.length > 2;

export async function questionScreen(app) {
  const { words } = app;
  const { question } = app.state;
  const choose = (choice) => answer(app, question, choice);
  const other = (choice) => button(words.say(choice), () => choose(choice), { "data-key": choice[0] });
  const onLine = (line, at) => openLineMenu(app, question.options[at], line, at);
  const ranks = isRanked(question);
  const followsChoice = !app.state.request && app.state.passed_over?.question === app.state.answers.at(-1)?.question;
  const extras = { onLine, alike: likeThisButton, badge: (at) => requestBadge(app, at) };
  return withSidebar(app, { showsBest: true }, [
    followsChoice && (await passedOver(app)),
    progress(app),
    heading(words.say(ranks ? "rankTitle" : "questionTitle")),
    (question.purpose || !ranks) && muted(critiqueInWords(app) ?? words.say(PURPOSES[question.purpose] ?? "lineHint")),
    ranks
      ? rankingCards(app, question, choose, extras)
      : cards(app, question, { action: chooseButton(app, choose), ...extras }),
    html("div", { class: "row even" }, ["tie", "none", "skip"].map(other)),
    row(
      undoButton(app),
      button(words.say("finish"), () => app.go("results"), { class: "end" }),
    ),
    html("p", { class: "muted keys" }, words.say(ranks ? "rankKeys" : "keys")),
  ]);
}

export async function reviewScreen(app, id) {
  const { words, state } = app;
  const statements = await app.get("/statements");
  const statement = statements.find(({ kind, about }) => kind === "answer" && about === id);
  const [question, value] = [statement.question, choiceOf(statement)];
  const revise = (choice) => {
    const news = words.say("noted", { what: answerInWords(words, choice, question) });
    return change(app, ["PUT", `/answers/${id}`, choiceFields(choice)], { next: { view: "question" }, news });
  };
  const choose = chooseButton(app, revise);
  const action = (at, name) => !question.options[at].gone && choose(at, name);
  const ranks = isRanked(question);
  if (ranks && typeof value === "object") app.ordersAll = Array.isArray(value);
  return html(
    "div",
    { class: !ranks && "narrow" },
    heading(words.say("reviewTitle", { number: questionNumber(state, id) })),
    muted(words.say("reviewSaid", { what: answerInWords(words, value, question) })),
    ranks ? rankingCards(app, question, revise, { earlier: value }) : cards(app, question, { action, marked: value }),
    row(
      ["tie", "none"].map((choice) => button(words.say(choice), () => revise(choice), { "data-key": choice[0] })),
      button(words.say("reviewKeep"), () => app.go("question"), { class: "end" }),
    ),
  );
}

// Returns the condition "at least this good" for an ordered criterion, and otherwise "equal to this".
function ruleFor(words, criterion, line, value) {
  if (attributeOf(words, line.name).isOrdered) return { name: line.name, operator: ">=", value };
  const operator = criterion?.range && hasDirection(criterion) ? { low: "<=", high: ">=" }[criterion.prefer] : "==";
  return { name: line.name, operator, value };
}

// Opens the menu for one line of a card: more, less, enough, must have, nice to have, or ignore.
function openLineMenu(app, option, line, at) {
  const { words, problem } = app;
  const value = line.values[at];
  const criterion = criterionOf(problem, line.name);
  const isGraded = hasDirection(criterion) && typeof value !== "boolean";
  const isOrdered = isGraded || (typeof value === "number" && criterion?.prefer !== "any");
  const rule = ruleFor(words, criterion, line, criterion?.range && typeof value === "string" ? parseFloat(value) : value);
  const inWords = conditionInWords(words, { ...rule, unit: line.unit });
  const choice = (label, path, body, what) =>
    button(label, () => change(app, ["POST", path, body], { news: words.say("noted", { what }) }));
  const about = (kind, value) => statementInWords(words, { kind, about: line.name, value, unit: line.unit });
  const ask = (direction) => button(words.say(direction), () => critique(app, option, line, direction));
  const wish = words.say("saidWish", { rule: inWords });
  app.frame.openDialog(
    words.say("lineTitle", { name: line.label, value: words.cell(line, at) }),
    html(
      "div",
      { class: "menu" },
      isOrdered && html("div", { class: "pair" }, ["more", "less"].map(ask)),
      isGraded && choice(words.say("enough"), "/enough", { name: line.name, value }, about("enough", value)),
      choice(words.say("mustHave", { rule: inWords }), "/requirements", { ...rule, replace: true }, inWords),
      choice(wish, "/wishes", rule, wish),
      criterion && choice(words.say("openerIgnore"), "/ignored", { name: line.name }, about("favourite", null)),
    ),
    row(cancelButton(app, { class: "quiet" })),
  );
}

const tastesOf = (problem) => problem.openers.filter((opener) => opener.kind !== "budget");

function viewAfter(problem, opener) {
  const tastes = tastesOf(problem);
  const next = tastes[tastes.indexOf(opener) + 1];
  return next ? { view: "opener", about: next.name } : { view: "question" };
}

// Returns an interview's first screen. If that asks for a budget, nothing is stored until the person replies.
export async function firstView(app) {
  if (priceOf(app.problem)) return { view: "budget" };
  await app.start();
  return viewAfter(app.problem);
}

function budgetRequest(price, value) {
  if (price.money) return ["POST", "/openers", { name: price.name, value }];
  const comparison = { name: price.name, operator: "<=", value };
  const rule = price.is_column ? comparison : { rule: `${price.expression} <= ${value}` };
  return ["POST", "/requirements", { ...rule, replace: true }];
}

export function budgetScreen(app) {
  const { words, problem } = app;
  const price = priceOf(problem);
  const current = app.state?.requirements.find((rule) => isBudget(words, rule));
  const [low, high] = price.range.map((end) => words.price(end));
  const label = words.say("budgetLabel");
  const field = numberField(words, { label, unit: price.unit, value: words.conditions.get(current)?.value });
  const apply = (value) =>
    app.run(async () => {
      if (!app.state) await app.start();
      if (value !== null) await app.send(...budgetRequest(price, value));
      else if (current) await app.send(...retraction({ kind: "requirement", about: current }));
      await app.show(app.state.answers.length ? { view: "question" } : viewAfter(problem));
    });
  const submit = () => {
    const value = field.read();
    if (value !== undefined) apply(value);
  };
  return html(
    "div",
    { class: "panel opening" },
    html("p", { class: "intro" }, app.intro ?? words.say("intro")),
    heading(words.say("budgetTitle")),
    muted(words.say("budgetRange", { low, high })),
    form(
      submit,
      html("label", { class: "amount" }, label, field.control, words.unit(price.unit)),
      slider(words, field, price),
      field.feedback,
      row(
        submitButton(words.say("budgetStart")),
        button(words.say("budgetNone"), () => apply(null)),
      ),
    ),
  );
}

function chips({ words }, opener, levels, chosen, apply) {
  const chip = (level) =>
    button(words.level(opener.name, level, opener.unit), () => apply(level), {
      "aria-pressed": String(level === chosen),
    });
  const group = html("div", { class: "chips" }, levels.slice(0, MOST_CHIPS).map(chip));
  const showAll = () => {
    const rest = levels.slice(MOST_CHIPS).map(chip);
    more.replaceWith(...rest);
    rest[0].focus();
  };
  const more = button(words.say("openerMore", { count: levels.length - MOST_CHIPS }), showAll, { class: "quiet" });
  if (levels.length > MOST_CHIPS) group.append(more);
  return group;
}

function idealForm({ words }, opener, chosen, apply) {
  const label = words.say("openerIdealLabel");
  const field = numberField(words, { label, unit: opener.unit, value: chosen, usual: opener.range });
  const submit = () => {
    const value = field.read();
    if (value !== undefined) apply(value);
  };
  const next = submitButton(words.say("openerNext"));
  const amount = html("label", { class: "amount" }, label, field.control, words.unit(opener.unit));
  return form(submit, amount, slider(words, field, opener), field.feedback, next);
}

// Asks for a favourite level or an ideal value.
export function openerScreen(app, name, { beforeMakingSure = false } = {}) {
  const { words, problem, state } = app;
  const opener = problem.openers.find((each) => each.name === name);
  // Until it is answered, the state lists only the levels that are within the budget.
  const { choices } = state.openers.find((each) => each.name === name) ?? opener;
  const chosen = state.statements.find(({ kind, about }) => kind === "favourite" && about === name)?.value;
  const next = state.answers.length ? { view: "question" } : viewAfter(problem, opener);
  const apply = (value) =>
    app.run(async () => {
      await app.send("POST", "/openers", { name, value });
      await (beforeMakingSure ? continueToMakeSure(app, name) : app.show(next));
    });
  const skip = () => (beforeMakingSure ? app.run(() => continueToMakeSure(app, name)) : app.go(next.view, next.about));
  const isIdeal = opener.kind === "ideal";
  return html(
    "div",
    { class: "panel opening" },
    heading(words.say(isIdeal ? "openerIdeal" : "openerFavourite", { name: opener.label })),
    muted(words.say(beforeMakingSure ? "sureOpener" : "openerHint")),
    chips(app, opener, choices, chosen, apply),
    isIdeal && idealForm(app, opener, chosen, apply),
    row(
      button(words.say("openerIgnore"), () => apply(null)),
      button(words.say("openerSkip"), skip, { "data-key": "s" }),
    ),
  );
}
