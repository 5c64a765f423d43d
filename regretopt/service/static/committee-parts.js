// What the organiser's and the members' screens share.

import { request } from "./client.js";
import { heading, html, muted } from "./dom.js";

export const panel = (...children) => html("section", { class: "panel committee" }, children);

export const labelled = (label, control) => html("label", { class: "labelled" }, html("span", {}, label), control);

export const textInput = (maxlength) => html("input", { required: true, maxlength, pattern: ".*\\S.*" });

export const submit = (label) => html("button", { class: "primary" }, label);

export const linkField = (label, address) =>
  labelled(label, html("input", { readonly: true, value: address, onfocus: (event) => event.target.select() }));

// Reads a committee or an invitation, and its problem. If it is gone, shows that and gives null.
export async function open({ frame, words }, path) {
  try {
    const committee = await request("GET", path);
    words.problem ??= await request("GET", `api/problems/${encodeURIComponent(committee.problem)}`);
    frame.title = words.problem.title;
    return committee;
  } catch (failure) {
    if (failure.status !== 404) throw failure;
    frame.title = words.say("committeeTitle");
    frame.show(panel(heading(words.say("committeeGone")), muted(words.say("committeeGoneHelp"))));
    return null;
  }
}
