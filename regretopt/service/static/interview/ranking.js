// The cards of a question with three or more options, on which a person marks the best and the worst, or orders all.

import { cards } from "../shared/cards.js";
import { button, fill, html } from "../shared/dom.js";
import { placeInWords, placesOf } from "../shared/statements.js";

// Returns the answer that the indices picked so far amount to, and whether it is complete. The last option of an order
// needs no pick.
function answerOf(picks, count, ordersAll) {
  if (picks.length === 1) return { choice: picks[0], isComplete: false };
  if (!ordersAll) return { choice: { best: picks[0], worst: picks[1] }, isComplete: true };
  if (picks.length < count - 1) return { choice: [...picks], isComplete: false };
  const last = [...Array(count).keys()].filter((at) => !picks.includes(at));
  return { choice: [...picks, ...last], isComplete: true };
}

// Builds the cards and their controls, and calls `submit` with the choice once it is complete. `earlier` is an answer
// that is being looked at again, whose places show until the first pick. `app.ordersAll` keeps the way of answering
// from one question to the next.
export function rankingCards(app, question, submit, { earlier, onLine, alike, badge } = {}) {
  const { words } = app;
  const count = question.options.length;
  let picks = [];

  const pickButtons = question.options.map((_, at) => button(null, () => pick(at), { "data-key": at + 1 }));
  const badges = question.options.map(() => html("span"));
  const instruction = html("strong", { "aria-live": "polite" });
  const stop = button(words.say("rankStop"), () => submit(current().choice), { class: "quiet", "data-key": "d" });
  const modes = [false, true].map((ordersAll) =>
    button(words.say(ordersAll ? "rankOrderAll" : "rankBestWorst"), () => setMode(ordersAll)),
  );
  const grid = cards(app, question, { action: (at) => pickButtons[at], badge: (at) => badges[at], onLine, alike });
  grid.classList.add("ranked", count % 3 === 0 ? "threes" : "fours");

  const current = () => answerOf(picks, count, app.ordersAll);

  function setMode(ordersAll) {
    app.ordersAll = ordersAll;
    picks = picks.slice(0, 1);
    draw();
  }

  // Picking an option again takes it back. The last pick is not kept, so that a failed request leaves a usable screen.
  function pick(at) {
    if (app.isBusy) return;
    const next = picks.includes(at) ? picks.filter((each) => each !== at) : [...picks, at];
    const { choice, isComplete } = next.length > 0 ? answerOf(next, count, app.ordersAll) : {};
    if (isComplete) return submit(choice);
    picks = next;
    draw();
  }

  function draw() {
    const step = picks.length === 0 ? "Best" : app.ordersAll ? "Next" : "Worst";
    const prompt = { Best: "rankAskBest", Next: "rankAskNext", Worst: "rankAskWorst" }[step];
    const action = words.say({ Best: "placeBest", Next: "rankNext", Worst: "placeWorst" }[step]);
    const places = placesOf(picks.length > 0 ? picks : earlier, count);
    fill(instruction, words.say(prompt, { count }));
    stop.hidden = picks.length === 0;
    modes.forEach((mode, at) => mode.setAttribute("aria-pressed", String(Boolean(at) === app.ordersAll)));
    question.options.forEach((option, at) => {
      const isPicked = picks.includes(at);
      const place = places[at] && placeInWords(words, places[at], count);
      const label = isPicked ? words.say("rankClear") : action;
      fill(badges[at], place || badge?.(at) || null);
      fill(pickButtons[at], label);
      pickButtons[at].className = isPicked ? "pick picked" : "pick primary";
      const name = words.title(option, at);
      const what = isPicked ? words.say("saidPlace", { place, names: name }) : name;
      pickButtons[at].ariaLabel = words.say("actionOn", { action: label, what });
      grid.children[at].classList.toggle("first", places[at] === 1);
    });
  }

  draw();
  return html(
    "div",
    {},
    html("div", { class: "chips modes", role: "group", "aria-label": words.say("rankMode") }, modes),
    html("div", { class: "instruction" }, instruction, stop),
    grid,
  );
}
