// The messages above a screen: why a request failed and how to go on, and what has happened to earlier statements.

import { conflictOnModel } from "../configurator/repairs.js";
import { RequestError } from "../shared/client.js";
import { button, html, list, row } from "../shared/dom.js";
import { answerInWords, choiceOf, questionNumber, ruleInWords, statementInWords } from "../shared/statements.js";
import { criterionOf } from "../shared/wording.js";
import { retraction } from "./actions.js";

// The errors after which an interview cannot go on, each with the sentence that stands above the new one.
const ENDINGS = { unknown_interview: "gone", unknown_problem: "finderMoved", cannot_go_on: "cannotGoOn" };

// Recovers from a failed action where that is possible, and returns the message to show.
export async function handleFailure(app, failure, retry) {
  app.words.addConditions(failure);
  try {
    return await recover(app, failure, retry);
  } catch (next) {
    return (ENDINGS[next.code] && !ENDINGS[failure.code] ? handleFailure : plainMessage)(app, next, retry);
  }
}

async function recover(app, failure, retry) {
  const { words } = app;
  if (failure.retry || failure.code === "set_up") return plainMessage(app, failure, retry);
  if (ENDINGS[failure.code]) {
    await app.welcome();
    app.frame.clearNews();
    return words.say(ENDINGS[failure.code]);
  }
  if (failure.code === "too_many_steps") {
    const restart = () => app.run(() => app.begin(app.problem.name));
    return [words.reason(failure), row(button(words.say("restart"), restart))];
  }
  if (!app.state && failure.status === 404) await app.welcome();
  // Any other failure, even the page's own, may come from a change in the shop.
  if (app.state) app.state = failure.state ?? (await app.get(""));
  if (failure.standing != null) return alreadyAnswered(app, failure);
  const isRemoved = failure.reason?.key === "optionRemoved";
  if (app.isOutdated || isRemoved) return redrawn(app, isRemoved ? "optionRemoved" : "rangeChangedRefused");
  // A link may lead to a screen that can no longer be drawn.
  if (app.state && !app.route.view) await app.redraw();
  if (failure.conflict && failure.reason.key === "impossible") {
    return (app.problem?.is_model ? conflictOnModel : conflictOnCatalog)(app, failure, retry);
  }
  if (failure.reason?.key === "impossibleAtAll") return nothingLikeThat(words, failure);
  return app.state && failure.reason?.key === "movedOn" ? redrawn(app, "movedOn") : plainMessage(app, failure, retry);
}

async function redrawn(app, key) {
  await app.redraw();
  app.frame.announce(notices(app));
  return app.words.say(key);
}

function plainMessage({ words }, failure, retry) {
  if (!(failure instanceof RequestError)) console.error(failure);
  if (failure.code === "set_up") console.warn(`regretopt: ${failure.message}`);
  const cause = words.reason(failure);
  if (failure.retry !== false) return [cause, row(button(words.say("retry"), retry, { class: "primary" }))];
  return failure.status === 422 && !failure.out_of_time ? words.say("refused", { cause }) : cause;
}

// Shows the current question, and says which answer another tab gave first.
async function alreadyAnswered(app, { standing, state, question }) {
  const { words } = app;
  app.state = state;
  await app.show({ view: "question" }, { replace: true });
  const answer = state.answers.find((each) => each.question === question?.id);
  return [
    words.say("standing", { what: answerInWords(words, answer ? choiceOf(answer) : standing, question) }),
    question && row(button(words.say("standingChange"), () => app.go("review", question.id))),
  ];
}

// Says that no option meets a requirement or a wish, and what range the shop has of each number that it names.
function nothingLikeThat(words, { conflict = [] }) {
  const { problem } = words;
  const named = new Set(conflict.map((rule) => criterionOf(problem, words.conditions.get(rule)?.name ?? "")));
  const ranged = [...named].filter((each) => each && Object.hasOwn(problem.ranges, each.name));
  const describe = ({ name, label, unit }) => {
    const [low, high] = problem.ranges[name].map((end) => words.amount(end, unit));
    return words.say("impossibleRange", { name: label, low, high });
  };
  return [words.say("impossibleAtAll"), ...ranged.map(describe)].join(" ");
}

// Says that a requirement leaves no option, with a button to give up each statement in its way.
function conflictOnCatalog(app, { conflict, obstacles }, retry) {
  const { words } = app;
  const wayBack = (obstacle) => {
    const isAnswer = obstacle.kind === "answer";
    const what = isAnswer ? obstacle.label : ruleInWords(words, obstacle.about);
    const giveUp = async () => {
      let isDone = false;
      await app.run(async () => {
        await app.send(...retraction(obstacle));
        await app.show();
        isDone = true;
      });
      if (isDone) await retry();
    };
    return [
      html("span", {}, words.say(isAnswer ? "obstacleAnswer" : "obstacleRule", { what })),
      button(words.say(isAnswer ? "obstacleAnswerUndo" : "obstacleRuleUndo"), giveUp),
    ];
  };
  if (obstacles?.length) return [words.say("impossible"), list(obstacles.map(wayBack), { class: "obstacles" })];
  if (obstacles) return nothingLikeThat(words, { conflict });
  const rules = conflict.map((rule) => ruleInWords(words, rule)).join("; ");
  return [words.say("impossible"), rules && ` ${words.say("impossibleRules", { rules })}`];
}

// Says that some answers disagree, in one line so that the question stays in view on a phone.
function conflictNotice(app) {
  const { words, state } = app;
  const review = button(words.say("conflictOpen"), () => app.go("said"));
  const text = html("span", {}, words.say("conflictTitle"));
  return state.conflict.length > 0 && html("div", { class: "notice brief" }, text, app.route.view !== "said" && review);
}

// Lists the statements that no longer apply. The prior is left out, because the customer did not state it.
function setAsideNotice({ words, state }) {
  const describe = ({ kind, subject }) => {
    if (kind === "requirement") return words.say("setAsideRequirement", { rule: ruleInWords(words, subject) });
    if (kind === "answer") return words.say("setAsideAnswer", { number: questionNumber(state, subject) });
    const said = state.statements.find((each) => each.kind === kind && each.about === subject);
    return words.say("setAsideOther", { subject: statementInWords(words, said ?? { kind, about: subject }) });
  };
  const items = list(state.set_aside.filter(({ kind }) => kind !== "prior").map(describe));
  return items && html("div", { class: "notice" }, words.say("setAsideTitle"), items);
}

// Whether the person has taken no step since they were first told about these things.
function isFresh({ state, firstTold }, things) {
  const key = JSON.stringify([state.id, things]);
  if (!firstTold.has(key)) firstTold.set(key, state.revision);
  return firstTold.get(key) === state.revision;
}

// Builds the live region above a screen: the last action's outcome, conflicting answers and set-aside statements.
// The last two leave the questions after the next step, and stay beside the results and what was said.
export function notices(app, news, hasRangeChanged) {
  const { view } = app.route;
  const isDue = (things) => ["results", "said"].includes(view) || (view === "question" && isFresh(app, things));
  return [
    news && html("div", { class: "notice done" }, news),
    hasRangeChanged && html("div", { class: "notice done" }, app.words.say("rangeChanged")),
    app.state && isDue(app.state.conflict.map(({ id }) => id)) && conflictNotice(app),
    app.state && isDue(app.state.set_aside) && setAsideNotice(app),
  ];
}
