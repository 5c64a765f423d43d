// The current best with its guarantee, and charts of what has been learned.

import { html, svg } from "./dom.js";

export function guarantee(words, { answers, recommendation: best }) {
  const said = best.mistakes ? "someMistakes" : answers.length ? "noMistakes" : "noAnswers";
  const condition = words.say(said, { count: best.mistakes });
  if (!best.rival && best.max_regret < 1e-6) return html("p", { class: "guarantee" }, words.say("proven", { condition }));
  const money = best.max_regret_money && words.money(best.max_regret_money);
  return [
    html(
      "p",
      {},
      words.say("expected", { loss: words.loss(best.probable_loss) }),
      best.probable_loss_money ? ` ${words.say("expectedMoney", { money: words.money(best.probable_loss_money) })}` : null,
    ),
    html("p", { class: "guarantee" }, words.say(money ? "guaranteeMoney" : "guarantee", { loss: words.loss(best.max_regret), money, condition })),
    best.cut_short && html("p", { class: "muted" }, words.say("cutShort")),
    words.problem.relative && html("p", { class: "muted" }, words.say("scale")),
  ];
}

export function boundChart(words, { answers, recommendation }) {
  if (!answers.length) return null;
  const bounds = [...answers.map((answer) => answer.max_regret_before), recommendation.max_regret];
  const [width, height, left] = [260, 70, 36];
  const top = Math.max(...bounds, 1e-9);
  const points = bounds.map((bound, at) => [left + ((width - left - 4) * at) / Math.max(answers.length, 5), 6 + (height - 12) * (1 - bound / top)]);
  const label = (value, y) => svg("text", { x: left - 6, y, "text-anchor": "end" }, words.loss(value));
  return [
    html("h4", {}, words.say("boundChart")),
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": bounds.map((bound) => words.loss(bound)).join(", "), style: { maxWidth: "22rem" } },
      svg("line", { class: "axis", x1: left, x2: width, y1: height - 6, y2: height - 6 }),
      label(top, 10),
      label(0, height - 2),
      svg("polyline", { points: points.join(" ") }),
      points.map(([cx, cy]) => svg("circle", { cx, cy, r: 2.5 })),
    ),
  ];
}

export function weightsChart(words, { weight_ranges: ranges, expected_weights: expected }) {
  const ends = Object.values(ranges).flat();
  const [least, most] = words.problem.relative ? [0, 1] : [Math.min(0, ...ends), Math.max(...ends)];
  const share = (value) => (100 * (value - least)) / (most - least || 1);
  const row = ({ name, label }) => {
    const [low, high] = ranges[name];
    const shown = { name: label, low: words.weight(low), high: words.weight(high), expected: words.weight(expected[name]) };
    return html(
      "div",
      { class: "weight", role: "img", "aria-label": words.say("weightRange", shown), title: words.say("weightRange", shown) },
      html("span", {}, label),
      html(
        "div",
        { class: "track" },
        html("div", { style: { left: `${share(low)}%`, right: `${100 - share(high)}%` } }),
        html("div", { class: "mark", style: { left: `${share(expected[name])}%` } }),
      ),
      html("span", {}, shown.expected),
    );
  };
  return [html("h4", {}, words.say("weightsChart")), words.problem.criteria.map(row)];
}
