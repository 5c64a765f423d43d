// What the organiser's and the members' screens share: links to copy, the joint choice, and staying up to date.

import { cards } from "../shared/cards.js";
import { request } from "../shared/client.js";
import { button, fill, heading, html, list, muted } from "../shared/dom.js";
import { ruleInWords } from "../shared/statements.js";

const POLL_MS = 2500;

export const panel = (...children) => html("section", { class: "panel committee" }, children);

export const labelled = (label, control) => html("label", { class: "labelled" }, html("span", {}, label), control);

export const textInput = (maxlength) => html("input", { required: true, maxlength, pattern: ".*\\S.*" });

// Shows the link to this page with another fragment, and a button that copies it.
export function linkField(words, label, fragment, attributes = {}) {
  const { href } = new URL(location.pathname + fragment, location.href);
  const input = html("input", { readonly: true, value: href, onfocus: () => input.select() });
  const outcome = html("span", { "aria-live": "polite" }, words.say("committeeCopy"));
  const copy = ({ currentTarget }) => {
    input.select();
    // navigator.clipboard is missing on sites without TLS.
    if (!document.execCommand("copy")) return;
    currentTarget.focus();
    fill(outcome, words.say("committeeCopied"));
  };
  const onblur = () => fill(outcome, words.say("committeeCopy"));
  return html("div", { class: "copyable" }, labelled(label, input), button(outcome, copy, { onblur, ...attributes }));
}

// A part of a screen that is drawn again and again. It changes only when its content does, so that a refresh does not
// disturb someone who is reading it or using the keyboard in it.
export class Region {
  #markup = "";

  constructor(attributes) {
    this.element = html("div", attributes);
  }

  draw(...content) {
    const fresh = html("div", {}, content);
    if (fresh.innerHTML === this.#markup) return;
    this.#markup = fresh.innerHTML;
    const focused = this.element.querySelector(":focus")?.textContent;
    fill(this.element, [...fresh.childNodes]);
    const controls = [...this.element.querySelectorAll("button, a, summary")];
    controls.find((each) => each.textContent === focused)?.focus({ preventScroll: true });
  }
}

// Calls `refresh` every few seconds while the tab is visible, one call at a time. Returns a function that asks for a
// call now.
export function poll(refresh) {
  let timer, isRunning, isWanted;
  async function now() {
    isWanted = isRunning;
    if (isRunning || document.hidden) return;
    clearTimeout(timer);
    isRunning = true;
    await refresh().catch(console.error);
    isRunning = false;
    timer = setTimeout(now, isWanted ? 0 : POLL_MS);
  }
  document.addEventListener("visibilitychange", now);
  timer = setTimeout(now, POLL_MS);
  return now;
}

// The latest decision at a path, which is fetched again only when the committee has changed.
export class LatestDecision {
  value = null;
  failure = null;
  #revision;

  async update(path, revision) {
    if (revision === this.#revision) return;
    try {
      this.value = await request("GET", path);
      this.failure = null;
      this.#revision = this.value.revision;
    } catch (failure) {
      this.failure = failure;
      if (failure.retry) return;
      this.value = null;
      // A clash may come from a search that began before it was resolved, so that is asked about again.
      this.#revision = failure.clash ? undefined : revision;
    }
  }

  clear() {
    this.value = this.failure = this.#revision = null;
  }

  // Says why there is no decision to show, if there is none.
  notice(words) {
    if (this.value) return null;
    const text = this.failure ? words.reason(this.failure) : words.say("committeeDeciding");
    return html("p", { class: this.failure?.retry === false ? "notice" : "notice done" }, text);
  }
}

// Lays out the joint choice's card beside some panels about it.
export function choiceWith(app, decision, ...panels) {
  const badge = () => app.words.say("committeeResult");
  const card = cards(app, decision, { marked: 0, whole: true, badge });
  // The parts of a joint choice are not one person's to change.
  for (const each of card.querySelectorAll("button.part-row")) {
    each.replaceWith(html("div", { class: each.className }, [...each.childNodes]));
  }
  return html("div", { class: "decision" }, card, html("div", {}, panels));
}

// Lists what the joint choice costs a member who has given so many answers. With none, it would be a mere guess.
export function memberFacts(words, member, answers) {
  if (answers === 0) return html("p", {}, words.say("committeeTooEarly"));
  const fact = (key, value) => value && html("div", {}, html("dt", {}, words.say(key)), html("dd", {}, value));
  const inWords = ({ line }) =>
    words.say("committeeChange", { label: line.label, favourite: words.cell(line, 0), chosen: words.cell(line, 1) });
  const changes = html(
    "dl",
    { class: "facts changes" },
    fact("committeeAlone", member.favourite.title),
    fact("committeeGivesUp", list(member.gives_up.map(inWords)) || words.say("committeeNothing")),
    fact("committeeGains", list(member.gains.map(inWords))),
  );
  const losses = html(
    "dl",
    { class: "facts" },
    fact("committeeExpected", words.loss(member.expected_loss)),
    fact("committeeProbable", words.loss(member.probable_loss)),
    fact("committeeWorst", !isTrivial(words, member.max_regret) && words.loss(member.max_regret)),
    fact("committeeSlips", member.mistakes > 0 ? words.number(member.mistakes) : null),
  );
  return [changes, losses];
}

export function requirementInWords(words, { about, condition, clause }) {
  words.addConditions({ conditions: condition && { [about]: condition }, clauses: clause && { [about]: clause } });
  return ruleInWords(words, about);
}

// A bound of the whole scale holds for any option, so it is not worth stating.
export const isTrivial = (words, bound) => words.problem.relative && bound > 0.99;

// Fetches a committee or an invitation, and its problem. If it no longer exists, says so and returns null.
export async function fetchCommittee({ frame, words }, path) {
  try {
    const committee = await request("GET", path);
    if (!words.problem || words.problem.version !== committee.problem_version) {
      words.problem = await request("GET", `api/problems/${encodeURIComponent(committee.problem)}`);
    }
    frame.title = words.problem.title;
    return committee;
  } catch (failure) {
    if (failure.status !== 404) throw failure;
    frame.title = words.say("committeeTitle");
    frame.show(panel(heading(words.say("committeeGone")), muted(words.say("committeeGoneHelp"))));
    return null;
  }
}
