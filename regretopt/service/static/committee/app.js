// Defines <regretopt-committee>, the page on which several people decide together.
//
// The address's fragment, which is sent to no server, is `#join/INVITATION` or `#member/INVITATION/INTERVIEW` for a
// member, and `#organise/ID` or nothing for an organiser.

import { Frame } from "../shared/dom.js";
import { loadWording } from "../shared/wording.js";
import { MemberApp } from "./member.js";
import { OrganiserApp } from "./organiser.js";

class RegretoptCommittee extends HTMLElement {
  isPage = true;

  async connectedCallback() {
    const frame = new Frame(this, ["interview.css", "configurator/style.css", "committee/style.css"]);
    document.addEventListener("keydown", (event) => frame.handleKey(event));
    const words = await loadWording(frame);
    document.documentElement.lang = words.language;
    const [role, ...tokens] = location.hash.slice(1).split("/");
    const isMember = ["join", "member"].includes(role);
    const app = new (isMember ? MemberApp : OrganiserApp)(this, frame, words, ...tokens);
    // Back and Forward move between a member's screens. Any other address may be someone else's, so it starts afresh.
    addEventListener("popstate", ({ state }) => {
      const isOwnScreen = isMember && state?.id && location.hash === `#member/${tokens[0]}`;
      return isOwnScreen ? app.resume() : location.reload();
    });
    await app.resume();
  }
}

customElements.define("regretopt-committee", RegretoptCommittee);
