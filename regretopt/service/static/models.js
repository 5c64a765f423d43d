// Where the configurator plugs in. Each function is given the App, and gives null to leave the job to the page.

import { conflictOnModel } from "./configurator-remedies.js";
import { configuratorScreen } from "./configurator.js";
import { button } from "./dom.js";
import { partsOnCard } from "./parts-card.js";

export const STYLESHEETS = ["configurator.css"];

// Views by name, each `(app, about) => content`, which may be async. `app.go(name)` leads to one.
export const MODEL_SCREENS = { build: configuratorScreen };

// Buttons beside "What I said", at the top of every screen of an interview.
export function modelLinks(app) {
  if (!app.problem.has_parts) return null;
  const current = app.place.view === "build" && "page";
  return button(app.words.say("buildOpen"), () => app.go("build"), { "aria-current": current });
}

// What a card shows below the criteria, for `comparison.options[at]`.
export const modelCardBody = (app, comparison, at, options) =>
  app.problem.is_model ? partsOnCard(app, comparison, at, options) : null;

// The whole message for a 409 with `conflict`. May be async.
export const modelConflict = (app, failure) => (app.problem?.is_model ? conflictOnModel(app, failure) : null);
