// Where the configurator plugs in. Each function is given the App, and gives null to leave the job to the page.

export const STYLESHEETS = [];

// Views by name, each `(app, about) => content`, which may be async. `app.go(name)` leads to one.
export const MODEL_SCREENS = {};

// Buttons beside "What I said", at the top of every screen of an interview.
export const modelLinks = (app) => null;

// What a card shows below the criteria, for `comparison.options[at]`. `app.place` is still the screen being left.
export const modelCardBody = (app, comparison, at, { whole }) => null;

// The whole message for a 409 with `conflict`. May be async.
export const modelConflict = (app, failure) => null;
