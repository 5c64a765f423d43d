// Which groups and parts the configurator is showing, and how to fetch just those again.

const PAGE = 50;
const MATCHES = 8;

export class Stock {
  query = "";
  groupCount = PAGE;
  // How many parts to show of each group that the person opened or closed.
  partCounts = new Map();
  #app;

  constructor(app) {
    this.#app = app;
  }

  search(query) {
    Object.assign(this, { query, groupCount: PAGE, partCounts: new Map() });
  }

  // One group is open at a time, except among the results of a search.
  show(name, count) {
    if (!this.query) this.partCounts.clear();
    this.partCounts.set(name, count);
  }

  toggle({ name, parts }) {
    this.show(name, parts.length ? 0 : PAGE);
  }

  moreOf({ name, parts }) {
    this.show(name, parts.length + PAGE);
  }

  moreGroups() {
    this.groupCount += PAGE;
  }

  #page(parameters) {
    return this.#app.get(`/parts?${new URLSearchParams({ q: this.query, ...parameters })}`);
  }

  async fetch() {
    const first = { size: PAGE, part_size: this.query ? MATCHES : 0 };
    const build = await this.#page(first);
    for (let offset = PAGE; offset < Math.min(this.groupCount, build.total); offset += PAGE) {
      build.groups.push(...(await this.#page({ ...first, offset })).groups);
    }
    for (const group of build.groups.filter(({ name }) => this.partCounts.has(name))) {
      group.parts = [];
      for (let at = 0; at < Math.min(this.partCounts.get(group.name), group.total); at += PAGE) {
        const { groups } = await this.#page({ group: group.name, part_offset: at, part_size: PAGE });
        group.parts.push(...groups.flatMap(({ parts }) => parts));
      }
    }
    return build;
  }
}
