// Where the person is: `{id, problem, view, about}`. It outlasts a reload.

// The whole page keeps it in the browser's history. The id stays in the fragment, which is sent to no server.
export class HistoryMemory {
  read() {
    const [id, view] = location.hash.slice(1).split("/");
    return { ...history.state, id, view };
  }

  replace(place) {
    history.replaceState(place, "", this.#address(place));
  }

  push(place) {
    history.pushState(place, "", this.#address(place));
  }

  #address({ id, view }) {
    if (!id) return location.pathname + location.search;
    return view === "question" ? `#${id}` : `#${id}/${view}`;
  }
}

const keysInUse = new Set();

// An element leaves its site's history alone. Elements are told apart by their `id`, or else by their order.
export class TabMemory {
  #key;
  #place = {};

  constructor(problem, elementId) {
    const stem = ["regretopt", problem, elementId].filter(Boolean).join(":");
    this.#key = stem;
    for (let number = 2; keysInUse.has(this.#key); number++) this.#key = `${stem}:${number}`;
    this.claim();
  }

  claim() {
    keysInUse.add(this.#key);
  }

  release() {
    keysInUse.delete(this.#key);
  }

  read() {
    try {
      return { ...JSON.parse(sessionStorage.getItem(`${this.#key}/place`)), id: sessionStorage.getItem(this.#key) };
    } catch {
      return this.#place;
    }
  }

  replace(place) {
    this.#place = place;
    try {
      sessionStorage.setItem(this.#key, place.id ?? "");
      sessionStorage.setItem(`${this.#key}/place`, JSON.stringify(place));
    } catch {
      // The browser blocks storage, so the interview lasts until a reload.
    }
  }

  push(place) {
    this.replace(place);
  }
}
