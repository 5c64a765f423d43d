// What a person can say about one line of a card: more, less, enough, must have, nice to have.

import { cancelButton, change } from "./actions.js";
import { button, html, row } from "./dom.js";
import { criterionOf, hasDirection } from "./problem.js";
import { comparisonInWords } from "./rules.js";
import { statementInWords } from "./statements.js";

function critiques(app, option, line) {
  const { words } = app;
  const critique = (direction) =>
    app.run(async () => {
      try {
        await app.send("POST", "/critiques", { option: option.id, name: line.name, direction });
      } catch (failure) {
        if (!failure.conflict) throw failure;
        return app.frame.alert(words.say(`${direction}None`, { name: line.label }));
      }
      await app.show({ view: "question" });
    });
  return ["more", "less"].map((direction) => button(words.say(direction), () => critique(direction)));
}

// "At least this good" where there is a better and a worse, and otherwise "this".
function ruleFor(criterion, line, value) {
  const operator = criterion?.range && hasDirection(criterion) ? { low: "<=", high: ">=" }[criterion.prefer] : "==";
  return { name: line.name, operator, value };
}

export function openLineMenu(app, option, line, at) {
  const { words, problem } = app;
  const value = line.values[at];
  const criterion = criterionOf(problem, line.name);
  const isGraded = hasDirection(criterion) && typeof value !== "boolean";
  const isOrdered = isGraded || (typeof value === "number" && criterion?.prefer !== "any");
  const rule = ruleFor(criterion, line, criterion?.range && typeof value === "string" ? parseFloat(value) : value);
  const inWords = comparisonInWords(words, { ...rule, unit: line.unit });
  const choice = (label, path, body, what) =>
    button(label, () => change(app, ["POST", path, body], { news: words.say("noted", { what }) }));
  const about = (kind, value) => statementInWords(words, { kind, about: line.name, value, unit: line.unit });
  const wish = words.say("saidWish", { rule: inWords });
  app.frame.openDialog(
    words.say("lineTitle", { name: line.label, value: words.cell(line, at) }),
    html(
      "div",
      { class: "menu" },
      isOrdered && html("div", { class: "pair" }, critiques(app, option, line)),
      isGraded && choice(words.say("enough"), "/enough", { name: line.name, value }, about("enough", value)),
      choice(words.say("mustHave", { rule: inWords }), "/requirements", { ...rule, replace: true }, inWords),
      choice(wish, "/wishes", rule, wish),
      criterion && choice(words.say("openerIgnore"), "/ignored", { name: line.name }, about("favourite", null)),
    ),
    row(cancelButton(app, { class: "quiet" })),
  );
}
