// "Like this, but…": asking for a similar product, and saying what came of a product that the person asked to see.

import { button, html, list, muted, row } from "../shared/dom.js";
import { ruleInWords } from "../shared/statements.js";
import { criterionOf, hasDirection, isPrice } from "../shared/wording.js";
import { cancelButton, consider } from "./actions.js";
import { differenceInWords } from "./results.js";

const MOST_REASONS = 3;

// Asks for an option like this one, with "more" or "less" of something, and shows the question that offers it.
export function critique(app, option, { name, label }, direction) {
  return app.run(async () => {
    try {
      await app.send("POST", "/critiques", { option: option.id, name, direction });
    } catch (failure) {
      if (!failure.conflict) throw failure;
      return app.frame.alert(app.words.say(`${direction}None`, { name: label }));
    }
    await app.show({ view: "question" });
  });
}

// Lists the directions in which a value could improve: both if the criterion has an ideal, and none beyond its range.
function directionsFor(criterion, value) {
  if (value == null || typeof value === "boolean" || criterion.prefer === "any") return [];
  if (criterion.levels) return value === criterion.levels.at(-1) ? [] : ["more"];
  const [low, high] = criterion.range ?? [];
  const wanted = hasDirection(criterion) ? [criterion.prefer === "low" ? "less" : "more"] : ["less", "more"];
  return wanted.filter((direction) => value !== (direction === "less" ? low : high));
}

// Builds a button for each way in which an option could be better, with "cheaper" first.
function critiqueButtons(app, option) {
  const { words, problem } = app;
  const buttons = ([name, value]) => {
    const criterion = criterionOf(problem, name);
    if (!criterion) return [];
    const values = { name: criterion.label, value: words.level(name, value, criterion.unit) };
    return directionsFor(criterion, value).map((direction) => {
      const key = criterion.levels ? "likeBetter" : direction === "more" ? "likeMore" : "likeLess";
      const text = words.say(isPrice(problem, name) && direction === "less" ? "likeCheaper" : key, values);
      return button(text, () => critique(app, option, { name, label: criterion.label }, direction));
    });
  };
  return Object.entries(option.attributes)
    .toSorted(([one], [other]) => isPrice(problem, other) - isPrice(problem, one))
    .flatMap(buttons);
}

// Builds the button that opens the menu of critiques for an option, unless nothing about it could be better.
export function likeThisButton(app, option, name) {
  const { words } = app;
  const choices = option.gone ? [] : critiqueButtons(app, option);
  const open = () =>
    app.frame.openDialog(
      words.say("likeThisTitle", { name }),
      html("div", { class: "menu" }, choices),
      row(cancelButton(app, { class: "quiet" })),
    );
  const label = words.say("likeThisTitle", { name });
  const attributes = { class: "alike", "aria-haspopup": "dialog", "aria-description": label };
  return choices.length > 0 && button(words.say("likeThis"), open, attributes);
}

// Says which critique the pending question answers, or returns null.
export function critiqueInWords({ words, problem, state: { request, question } }) {
  if (!request?.direction) return null;
  const isCheaper = request.direction === "less" && isPrice(problem, request.name);
  const key = isCheaper ? "likeAskedCheaper" : request.direction === "more" ? "likeAskedMore" : "likeAskedLess";
  const at = question.options.findIndex(({ id }) => id === request.option.id);
  const asked = words.say(key, { product: words.title(request.option, at), name: request.label });
  return `${asked} ${words.say("likeLimit")}`;
}

// Returns the badge of an option of a question that the person asked for.
export function requestBadge({ words, state: { request, question } }, at) {
  const isRequested = question.options[at].id === request?.option.id;
  return isRequested && words.say(request.direction ? "likeExample" : "likeSearched");
}

// Says why the best match is not the product that the person asked to see and then chose, if that is so.
export async function passedOver(app) {
  const { words, problem, state } = app;
  const chosen = state.passed_over?.option;
  if (!chosen?.title) return null;
  const { option, gains, losses } = await app.get(`/explanation?${new URLSearchParams({ rival: chosen.id })}`);
  const priced = (product) => {
    const price = Object.entries(product.attributes).find(([name]) => isPrice(problem, name))?.[1];
    return price == null ? product.title : words.say("pricedTitle", { name: product.title, price: words.price(price) });
  };
  // A difference that is on no criterion is on a wish, and its name is the rule.
  const isWish = ({ name }) => !criterionOf(problem, name);
  const nameOf = (difference) => (isWish(difference) ? ruleInWords(words, difference.name) : difference.label);
  const inWords = (gain) =>
    isWish(gain) ? words.say("saidWish", { rule: nameOf(gain) }) : differenceInWords(words, gain, 0);
  const reasons = gains.slice(0, MOST_REASONS).map(inWords);
  const names = { name: priced(chosen), best: priced(option) };
  return html(
    "div",
    { class: "panel passed-over" },
    html("p", {}, words.say(reasons.length ? "passedOver" : "passedOverClose", names)),
    list(reasons, { class: "reasons" }),
    losses.length > 0 && muted(words.say("passedOverLosses", { names: words.list(losses.map(nameOf)) })),
    row(button(words.say("passedOverCompare"), () => consider(app, chosen))),
  );
}
