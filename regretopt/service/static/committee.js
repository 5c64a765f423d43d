// The committee's page. Its fragment is `#join/INVITATION` or `#member/INVITATION/INTERVIEW` for a member, and
// `#organise/ID` or nothing for an organiser.

import { request } from "./client.js";
import { MemberApp } from "./committee-member.js";
import { OrganiserApp } from "./committee-organiser.js";
import { button, muted, row } from "./dom.js";
import { Frame } from "./frame.js";
import { STYLESHEETS } from "./models.js";
import { Words } from "./words.js";

class RegretoptCommittee extends HTMLElement {
  isPage = true;

  async connectedCallback() {
    const frame = new Frame(this, ["interview.css", "cards.css", "screens.css", ...STYLESHEETS, "committee.css"]);
    addEventListener("hashchange", () => location.reload());
    document.addEventListener("keydown", (event) => frame.press(event));
    const texts = await request("GET", "static/wording.json").catch(() => null);
    if (!texts) return frame.alert(["This page could not be loaded.", row(button("Try again", () => location.reload()))]);
    const words = new Words(texts);
    frame.dismissLabel = words.say("dismiss");
    document.documentElement.lang = words.language;
    frame.show(muted(words.say("loading")));
    const [role, ...tokens] = location.hash.slice(1).split("/");
    const isMember = ["join", "member"].includes(role);
    await new (isMember ? MemberApp : OrganiserApp)(this, frame, words, ...tokens).resume();
  }
}

customElements.define("regretopt-committee", RegretoptCommittee);
