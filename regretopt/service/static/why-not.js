// "Why not this one?": any option against the recommendation.

import { consider, takeBack } from "./actions.js";
import { cards } from "./cards.js";
import { button, heading, html, list, row } from "./dom.js";
import { condition } from "./proof.js";
import { differenceInWords } from "./reasons.js";
import { ruleInWords } from "./rules.js";
import { numberOf, statementInWords } from "./statements.js";

function verdict(app, explanation, names) {
  const { words, state } = app;
  const say = (key, values) => html("p", { class: "verdict" }, words.say(key, { ...names, ...values }));
  if (explanation.verdict === "proven") {
    const answers = explanation.answers.map((answer) =>
      words.say("whyAnswer", { number: numberOf(state, answer.about), what: statementInWords(words, answer) }),
    );
    if (!answers.length) return say("whyDominated");
    return [say("whyProven", { condition: condition(app, state.recommendation) }), list(answers)];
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
  const { option, rival, gains, losses, lines } = explanation;
  const back = button(words.say("backToResults"), () => app.go("results"), { class: "primary" });
  if (option.id === id || !rival) return [heading(words.say("whyIsBest", { best: words.title(option, 0) })), row(back)];
  const names = { best: words.title(option, 0), name: words.title(rival, 1) };
  const leads = [gains, losses];
  const note = (at) =>
    list(
      leads[at].map((difference) => differenceInWords(words, difference, at)),
      { class: "reasons" },
    );
  const badge = (at) => at === 0 && words.say("bestMatch");
  return html(
    "div",
    { class: "narrow" },
    heading(words.say("whyTitle", names)),
    verdict(app, explanation, names),
    cards(app, { options: [option, rival], lines }, { marked: 0, badge, note }),
    row(back, explanation.verdict !== "excluded" && button(words.say("compare"), () => consider(app, rival))),
  );
}
