// How sure a recommendation is: one sentence, and behind a disclosure the proof and the weights.

import { disclosure, html, muted, svg } from "./dom.js";

const NEGLIGIBLE = 1e-6;

const isProven = (best) => !best.rival && best.max_regret < NEGLIGIBLE;

export function condition({ words, state }, { mistakes }) {
  if (mistakes) return words.say("someMistakes", { count: mistakes });
  return words.say(state.answers.length ? "noMistakes" : "noAnswers");
}

export function confidence(app, best) {
  const { words } = app;
  const sentence = (...text) => html("p", { class: "confidence" }, text);
  if (isProven(best)) return sentence(words.say("proven", { condition: condition(app, best) }));
  if (best.probable_loss < NEGLIGIBLE) return sentence(words.say("expectedBest"));
  const money = best.probable_loss_money
    ? ` ${words.say("expectedMoney", { money: words.money(best.probable_loss_money) })}`
    : null;
  return sentence(words.say("expected", { loss: words.loss(best.probable_loss) }), money);
}

function guarantee(app, best) {
  const { words } = app;
  const money = best.max_regret_money && words.money(best.max_regret_money);
  const key = isProven(best) ? "proven" : money ? "guaranteeMoney" : "guarantee";
  const values = { loss: words.loss(best.max_regret), money, condition: condition(app, best) };
  return html("p", { class: "guarantee" }, words.say(key, values));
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

function weightsChart({ words, problem }, { weight_ranges: ranges, expected_weights: expected }) {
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
    const band = html("span", { class: "band", style: { left: `${share(low)}%`, right: `${100 - share(high)}%` } });
    const mark = html("span", { class: "mark", style: { left: `${share(expected[name])}%` } });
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
    problem.criteria.filter(({ name }) => name in ranges).map(bar),
    html("p", { class: "legend muted" }, key("mark", "legendMark"), key("band", "legendBand")),
  ];
}

export function proof(app, best) {
  const { words, problem } = app;
  return disclosure(
    words.say("proofTitle"),
    guarantee(app, best),
    best.cut_short && muted(words.say("looseBound")),
    problem.relative && muted(words.say("scale")),
    html("div", { class: "charts" }, html("div", {}, weightsChart(app, best)), html("div", {}, boundChart(app, best))),
  );
}
