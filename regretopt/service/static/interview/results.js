// The results screen, with the recommendation, its reasons, the alternatives and the guarantee, and the screen that
// explains why another option lost.

import { cards } from "../shared/cards.js";
import { button, disclosure, heading, html, list, muted, row, svg } from "../shared/dom.js";
import { isBudget, namesOf, questionNumber, ruleInWords, statementInWords } from "../shared/statements.js";
import { criterionOf, hasDirection, isPrice } from "../shared/wording.js";
import {
  committeeLink,
  consider,
  makeSure,
  reportLink,
  restartAndDeleteButtons,
  takeBack,
  undoButton,
  withSidebar,
} from "./actions.js";
import { likeThisButton as alike, passedOver } from "./alike.js";
import { boundBar } from "./questions.js";

const SHORTLIST = 3;
const STOP_REASONS = {
  confident: "stopConfident",
  proven: "stopProven",
  tolerance: "stopTolerance",
  margin: "stopMargin",
  stalled: "stopStalled",
  max_questions: "stopEnough",
  exhausted: "stopExhausted",
  out_of_time: "stopOutOfTime",
};
const MOST_GAINS = 3;
const NEGLIGIBLE = 1e-6;

// Fetches the comparison with a rival, or null if it is refused: the shortlist is worth showing without it.
const explanationOf = (app, rival) =>
  app.get(`/explanation?${new URLSearchParams({ rival: rival.id })}`).catch((failure) => {
    if (failure.retry) throw failure;
    return null;
  });

// Offers to make sure, unless that is under way or done, and to return to an open question.
function furtherQuestions(app) {
  const { words, state } = app;
  const plan = !(state.progress && state.question) && state.make_sure;
  const now = words.loss(state.recommendation.max_regret);
  const values = plan && { count: plan.max_questions, size: plan.k, now, loss: words.loss(plan.tolerance) };
  const buttons = [
    plan && button(words.say("keepGoing"), () => makeSure(app), { class: "primary" }),
    state.question && button(words.say("backToQuestions"), () => app.go("question")),
  ];
  return [plan && html("p", {}, words.say("sureOffer", values)), buttons.some(Boolean) && row(buttons)];
}

function winner(app, shortlist, explanations) {
  const { words, state } = app;
  const reasons = list(winnerReasons(app, shortlist, explanations), { class: "reasons" });
  const missed = list(wishesOf(app, shortlist, 0).missed, { class: "reasons missed" });
  const stopped = state.question ? "stopEarly" : (STOP_REASONS[state.stop_reason] ?? "stopEnough");
  return html(
    "div",
    { class: "winner" },
    cards(app, shortlist, { only: [0], marked: 0, whole: true, alike, badge: () => words.say("bestMatch") }),
    (reasons || missed) && html("div", { class: "panel" }, html("h3", {}, words.say("reasonsTitle")), reasons, missed),
    html(
      "div",
      { class: "panel sure" },
      html("h3", {}, words.say("confidenceTitle")),
      confidence(app, shortlist),
      state.progress && !isProven(shortlist) && [html("p", {}, guaranteeInWords(app, shortlist)), boundBar(app)],
      // Every row of a catalog is evaluated, so there an unfinished search only loosens the bound.
      shortlist.cut_short && !shortlist.option.title && muted(words.say("cutShort")),
      muted(words.say(stopped)),
      furtherQuestions(app),
    ),
  );
}

function alternatives(app, shortlist, explanations) {
  const { words } = app;
  const names = namesOf(words, shortlist);
  const action = (at) =>
    button(words.say("whyNot"), () => app.go("why", shortlist.options[at].id), {
      "aria-label": words.say("actionOn", { action: words.say("whyNot"), what: names[at] }),
    });
  const badge = (at) => tradeLabel(app, explanations[at - 1]);
  const note = (at) => [muted(tradeCost(app, explanations[at - 1])), wishLists(app, shortlist, at)];
  const only = explanations.map((_, at) => at + 1);
  return [
    html("h3", { class: "section" }, words.say("alternativesTitle")),
    html("div", { class: "alternatives" }, cards(app, shortlist, { only, badge, note, action, alike, whole: true })),
  ];
}

// Tells the site of the result. The event is deferred so that its listeners find the results already on the page.
function announceResult({ host }, detail) {
  setTimeout(() => host.dispatchEvent(new CustomEvent("regretopt-result", { detail, bubbles: true, composed: true })));
}

// Shows the build that was configured, for a customer who has stated no preference to recommend by.
export async function builtScreen(app) {
  const { words } = app;
  const build = await app.get("/build");
  announceResult(app, build);
  return withSidebar(app, {}, [
    heading(words.say("builtTitle")),
    muted(words.say("builtIntro")),
    html("div", { class: "built" }, cards(app, build, { marked: 0, whole: true })),
    row(
      button(words.say("backToBuild"), () => app.go("build")),
      app.question && button(words.say("buildAsk"), () => app.go("question")),
      restartAndDeleteButtons(app),
    ),
  ]);
}

export async function resultsScreen(app) {
  const { words, state } = app;
  const report = state.recommendation && reportLink(app, `api/interviews/${state.id}`);
  const buttons = row(undoButton(app), restartAndDeleteButtons(app), report, committeeLink(app));
  if (!state.recommendation) return withSidebar(app, {}, [heading(words.say("noOptions")), buttons]);
  const shortlist = await app.get(`/recommendation?k=${SHORTLIST}`);
  const explanations = await Promise.all(shortlist.options.slice(1).map((rival) => explanationOf(app, rival)));
  announceResult(app, shortlist);
  return withSidebar(app, {}, [
    heading(words.say("resultsTitle")),
    app.resultsNote && muted(app.resultsNote),
    await passedOver(app),
    winner(app, shortlist, explanations),
    explanations.length > 0 && alternatives(app, shortlist, explanations),
    html("div", { class: "panel" }, proof(app, shortlist)),
    buttons,
  ]);
}

// A wish acts as an extra criterion, whose label is its rule.
const isWish = (problem, { name }) => !criterionOf(problem, name);
// Whether a difference is on a wish or a stated favourite, which `wishesOf` words.
const isWishedFor = ({ problem, state }, difference) =>
  isWish(problem, difference) ||
  state.statements.some(({ kind, about }) => kind === "favourite" && about === difference.name);
const priceGap = (words, { values }) => words.price(Math.abs(values[0] - values[1]));

// Describes an advantage of option `at`, where 0 is the recommendation and 1 its rival.
export function differenceInWords(words, difference, at) {
  const name = difference.label;
  if (isPrice(words.problem, difference.name)) return words.say("tradeCheaper", { money: priceGap(words, difference) });
  return words.say("difference", { name, value: words.cell(difference, at), other: words.cell(difference, 1 - at) });
}

// Says which of the person's wishes and favourites option `at` of a comparison meets, and which it misses.
function wishesOf({ words, problem, state }, { options, wishes }, at) {
  const found = { met: [], missed: [] };
  for (const { rule, met } of wishes) {
    const sentence = words.say(met[at] ? "reasonWish" : "missedWish", { rule: ruleInWords(words, rule) });
    found[met[at] ? "met" : "missed"].push(sentence);
  }
  for (const { kind, about, label, value, unit } of state.statements) {
    if (kind !== "favourite" || value === null) continue;
    const own = Object.entries(options[at].attributes).find(([name]) => criterionOf(problem, name)?.name === about)?.[1];
    const values = { name: label, value: words.level(about, own, unit), wished: words.level(about, value, unit) };
    if (String(own).toLowerCase() === String(value).toLowerCase()) found.met.push(words.say("reasonFavourite", values));
    else found.missed.push(words.say("missedFavourite", values));
  }
  return found;
}

function wishLists(app, comparison, at) {
  const { met, missed } = wishesOf(app, comparison, at);
  return [list(met, { class: "reasons wishes" }), list(missed, { class: "reasons wishes missed" })];
}

function requirementsMet({ words, state }) {
  const rules = state.requirements.filter((rule) => !state.set_aside.some(({ subject }) => subject === rule));
  const budget = rules.find((rule) => isBudget(words, rule));
  const musts = rules.filter((rule) => rule !== budget);
  return [
    musts.length > 0 && words.say("reasonMusts", { rules: words.list(musts.map((rule) => ruleInWords(words, rule))) }),
    budget && words.say("reasonBudget", { money: words.price(words.conditions.get(budget).value) }),
  ];
}

// Lists why the recommendation wins: its largest gains over the alternatives, then the wishes and requirements that it
// meets.
function winnerReasons(app, shortlist, explanations) {
  const { words, problem } = app;
  const names = namesOf(words, shortlist);
  const gains = explanations.flatMap((explanation, at) =>
    (explanation?.gains ?? [])
      .filter((gain) => !isWishedFor(app, gain))
      .slice(0, MOST_GAINS - 1)
      .map((gain) => ({ gain, rival: names[at + 1] })),
  );
  gains.sort((one, other) => other.gain.worth - one.gain.worth);
  const told = new Set();
  const distinct = gains.filter(({ gain }) => !told.has(gain.name) && told.add(gain.name));
  const inWords = ({ gain, rival }) => {
    if (isPrice(problem, gain.name)) return words.say("reasonCheaper", { money: priceGap(words, gain), rival });
    return words.say("reasonGain", { name: gain.label, value: words.cell(gain, 0), other: words.cell(gain, 1), rival });
  };
  return [...distinct.slice(0, MOST_GAINS).map(inWords), ...wishesOf(app, shortlist, 0).met, ...requirementsMet(app)];
}

// Names an alternative's main advantage over the recommendation.
function tradeLabel({ words, problem }, explanation) {
  const lead = explanation?.losses.find((loss) => !isWish(problem, loss));
  if (!lead) return words.say("alternative");
  if (isPrice(problem, lead.name)) return differenceInWords(words, lead, 1);
  if (hasDirection(criterionOf(problem, lead.name))) return words.say("tradeBetter", { name: lead.label });
  return words.say("lineTitle", { name: lead.label, value: words.cell(lead, 1) });
}

// Says what an alternative gives up against the recommendation.
function tradeCost({ words, problem }, explanation) {
  const gains = explanation?.gains.filter((gain) => !isWish(problem, gain)).slice(0, 2) ?? [];
  const price = gains.find((gain) => isPrice(problem, gain.name));
  const names = gains.filter((gain) => gain !== price).map((gain) => gain.label);
  return [
    price && words.say("tradeDearer", { money: priceGap(words, price) }),
    names.length > 0 && words.say("tradeWorse", { names: words.list(names) }),
  ]
    .filter(Boolean)
    .join(" ");
}

const isProven = (best) => !best.rival && best.max_regret < NEGLIGIBLE;

// States the assumption about the answers under which the max regret holds.
function guaranteeCondition({ words, state }, { mistakes }) {
  if (mistakes) return words.say("someMistakes", { count: mistakes });
  return words.say(state.answers.length ? "noMistakes" : "noAnswers");
}

// Says how sure the recommendation is, from its probable loss.
function confidence(app, best) {
  const { words } = app;
  const sentence = (...text) => html("p", { class: "confidence" }, text);
  if (isProven(best)) return sentence(words.say("proven", { condition: guaranteeCondition(app, best) }));
  if (best.probable_loss < NEGLIGIBLE) return sentence(words.say("expectedBest"));
  const money = best.probable_loss_money
    ? ` ${words.say("expectedMoney", { money: words.money(best.probable_loss_money) })}`
    : null;
  return sentence(words.say("expected", { loss: words.loss(best.probable_loss) }), money);
}

function guaranteeInWords(app, best) {
  const { words } = app;
  const money = best.max_regret_money && words.money(best.max_regret_money);
  const key = isProven(best) ? "proven" : money ? "guaranteeMoney" : "guarantee";
  const values = { loss: words.loss(best.max_regret), money, condition: guaranteeCondition(app, best) };
  return words.say(key, values);
}

// Says which close calls the guarantee allows for. The margin is rounded down, so that the sentence stays true.
function marginNote({ words, problem, state }) {
  const style = problem.relative ? "percent" : "decimal";
  const roundedDown = { style, maximumSignificantDigits: 2, roundingMode: "floor" };
  const margin = words.number(Number(state.margin.toPrecision(6)), roundedDown);
  return state.margin > 0 && state.answers.length > 0 && muted(words.say("sureMargin", { margin }));
}

function boundChart({ words, state: { answers } }, best) {
  if (!answers.length) return null;
  const bounds = [...answers.map((answer) => answer.max_regret_before), best.max_regret];
  const [width, height, left, margin] = [260, 70, 36, 6];
  const top = Math.max(...bounds, NEGLIGIBLE);
  const points = bounds.map((bound, at) => [
    left + ((width - left - margin) * at) / Math.max(answers.length, 5),
    margin + (height - 2 * margin) * (1 - bound / top),
  ]);
  const label = (value, y) => svg("text", { x: left - margin, y, "text-anchor": "end" }, words.loss(value));
  const spoken = bounds.map((bound) => words.loss(bound)).join(", ");
  return [
    html("h3", { class: "label" }, words.say("boundChart")),
    svg(
      "svg",
      { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": spoken },
      svg("line", { x1: left, x2: width, y1: height - margin, y2: height - margin }),
      label(top, 10),
      label(0, height - 2),
      svg("polyline", { points: points.join(" ") }),
      points.map(([cx, cy]) => svg("circle", { cx, cy, r: 2.5 })),
    ),
  ];
}

function weightsChart({ words, problem }, { weight_ranges: ranges, expected_weights: expected, wishes }) {
  const wished = wishes.map(({ rule }) => ({ name: `(${rule})`, label: ruleInWords(words, rule) }));
  const ends = Object.values(ranges).flat();
  const [least, most] = problem.relative ? [0, 1] : [Math.min(0, ...ends), Math.max(...ends)];
  const share = (value) => (100 * (value - least)) / (most - least || 1);
  const bar = ({ name, label }) => {
    const [low, high] = ranges[name];
    const shown = {
      name: label,
      low: words.weight(low),
      high: words.weight(high),
      expected: words.weight(expected[name]),
    };
    const band = html("span", { class: "band", style: { insetInline: `${share(low)}% ${100 - share(high)}%` } });
    const mark = html("span", { class: "mark", style: { insetInlineStart: `${share(expected[name])}%` } });
    return html(
      "div",
      { class: "weight", role: "img", "aria-label": words.say("weightRange", shown) },
      html("span", {}, label),
      html("span", { class: "track" }, band, mark),
      html("span", {}, shown.expected),
    );
  };
  const key = (kind, text) => html("span", {}, html("span", { class: kind }), words.say(text));
  return [
    html("h3", { class: "label" }, words.say("weightsChart")),
    [...problem.criteria, ...wished].filter(({ name }) => name in ranges).map(bar),
    html("p", { class: "legend muted" }, key("mark", "legendMark"), key("band", "legendBand")),
  ];
}

// Builds the disclosure with the max regret, the weights and the bound after each question.
function proof(app, best) {
  const { words, problem } = app;
  return disclosure(
    words.say("proofTitle"),
    html("p", { class: "guarantee" }, guaranteeInWords(app, best)),
    marginNote(app),
    best.cut_short && muted(words.say("looseBound")),
    problem.relative && muted(words.say("scale")),
    html("div", { class: "charts" }, html("div", {}, weightsChart(app, best)), html("div", {}, boundChart(app, best))),
  );
}

function verdict(app, explanation, names) {
  const { words, state } = app;
  const say = (key, values) => html("p", { class: "verdict" }, words.say(key, { ...names, ...values }));
  if (explanation.verdict === "proven") {
    const answers = explanation.answers.map((answer) =>
      words.say("whyAnswer", { number: questionNumber(state, answer.about), what: statementInWords(words, answer) }),
    );
    if (!answers.length) return say("whyDominated");
    return [say("whyProven", { condition: guaranteeCondition(app, state.recommendation) }), list(answers)];
  }
  if (explanation.verdict !== "excluded") return say(explanation.verdict === "likely" ? "whyLikely" : "whyDoubtful");
  if (!explanation.excluded_by.length)
    return [say("whyRuledOut"), row(button(words.say("saidTitle"), () => app.go("said")))];
  const lift = (about) =>
    button(words.say("requirementRemove", { rule: ruleInWords(words, about) }), () =>
      takeBack(app, { kind: "requirement", about }),
    );
  const rules = words.list(explanation.excluded_by.map((rule) => ruleInWords(words, rule)));
  return [say("whyExcluded", { rules }), row(explanation.excluded_by.map(lift))];
}

export async function whyNotScreen(app, id) {
  const { words } = app;
  const explanation = await app.get(`/explanation?${new URLSearchParams({ rival: id })}`);
  const { option, rival, gains, losses, lines, wishes } = explanation;
  const [backText, backView] = app.route.view === "search" ? ["searchBack", "search"] : ["backToResults", "results"];
  const back = button(words.say(backText), () => app.go(backView), { class: "primary" });
  if (option.id === id || !rival) return [heading(words.say("whyIsBest", { best: words.title(option, 0) })), row(back)];
  const pair = { options: [option, rival], lines, wishes };
  const [best, name] = namesOf(words, pair);
  const names = { best, name };
  const leads = [gains, losses].map((differences) => differences.filter((each) => !isWishedFor(app, each)));
  const note = (at) => [
    list(
      leads[at].map((difference) => differenceInWords(words, difference, at)),
      { class: "reasons" },
    ),
    wishLists(app, pair, at),
  ];
  const badge = (at) => at === 0 && words.say("bestMatch");
  return html(
    "div",
    { class: "narrow" },
    heading(words.say("whyTitle", names)),
    verdict(app, explanation, names),
    cards(app, pair, { marked: 0, badge, note, alike }),
    row(back, explanation.verdict !== "excluded" && button(words.say("compare"), () => consider(app, rival))),
  );
}
