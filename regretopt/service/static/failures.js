// For each failure, a true message and a way on.

import { retraction } from "./actions.js";
import { Failure } from "./client.js";
import { button, html, list, row } from "./dom.js";
import { modelConflict } from "./models.js";
import { ruleInWords } from "./rules.js";
import { answerInWords } from "./statements.js";

export async function explain(app, failure, retry) {
  try {
    return await recover(app, failure, retry);
  } catch (next) {
    return plainMessage(app, next, retry);
  }
}

async function recover(app, failure, retry) {
  const { words } = app;
  if (failure.conflict) return (await modelConflict(app, failure)) ?? impossible(app, failure, retry);
  if (failure.retry || failure.code === "set_up") return plainMessage(app, failure, retry);
  if (failure.standing != null) return lostRace(app, failure);
  if (![404, 409].includes(failure.status)) return plainMessage(app, failure, retry);
  // Either the interview is gone, or another tab has changed what this one shows.
  if (!app.state || ["unknown_interview", "unknown_problem", "cannot_go_on"].includes(failure.code)) {
    await app.welcome();
    return words.say("gone");
  }
  app.state = failure.state ?? (await app.get(""));
  await app.show(app.place, { replace: true });
  return words.say("movedOn");
}

function plainMessage({ words }, failure, retry) {
  if (!(failure instanceof Failure)) console.error(failure);
  if (failure.code === "set_up") return words.say("setUp", { cause: failure.detail });
  if (failure.out_of_time) return words.say("outOfTime");
  if (failure.retry === false) return words.say("refused", { cause: failure.detail });
  const key = failure.status === 503 ? "busy" : { timeout: "timedOut", unreachable: "unreachable" }[failure.code];
  return [words.say(key ?? "failed"), row(button(words.say("retry"), retry, { class: "primary" }))];
}

async function lostRace(app, { standing, state, question }) {
  const { words } = app;
  app.state = state;
  await app.show({ view: "question" }, { replace: true });
  return [
    words.say("standing", { what: answerInWords(words, standing, question) }),
    question && row(button(words.say("standingChange"), () => app.go("review", question.id))),
  ];
}

function impossible(app, { conflict, obstacles }, retry) {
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
  if (obstacles) return words.say("impossibleAtAll");
  const rules = conflict.map((rule) => ruleInWords(words, rule)).join("; ");
  return [words.say("impossible"), rules && ` ${words.say("impossibleRules", { rules })}`];
}
