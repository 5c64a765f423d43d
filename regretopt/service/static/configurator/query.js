// Fetches a model's parts from the server, page by page.

const PAGE_SIZE = 50;
const MATCHES_PER_GROUP = 8;

// Tracks the search text and the open groups, and fetches the parts that are on show.
export class PartsQuery {
  query = "";
  // The name of the only group to fetch, if there is one.
  group = "";
  groupCount = PAGE_SIZE;
  // How many parts to show of each group that the person opened or closed.
  partCounts = new Map();
  // The order in which the server first listed the groups. It is kept, so that a pick moves no row.
  #order = null;
  #app;

  constructor(app) {
    this.#app = app;
  }

  search(query, group = "") {
    Object.assign(this, { query, group, groupCount: PAGE_SIZE, partCounts: new Map() });
    this.forgetOrder();
  }

  forgetOrder() {
    this.#order = null;
  }

  // Sets how many parts a group shows. Only one group is open at a time, except among the results of a search.
  show(name, count) {
    if (!this.query) this.partCounts.clear();
    this.partCounts.set(name, count);
  }

  toggle({ name, parts }) {
    this.show(name, parts.length ? 0 : PAGE_SIZE);
  }

  moreOf({ name, parts }) {
    this.show(name, parts.length + PAGE_SIZE);
  }

  moreGroups() {
    this.groupCount += PAGE_SIZE;
  }

  #page(parameters, numbers = []) {
    const pairs = [...Object.entries({ q: this.query, ...parameters }), ...numbers.map((number) => ["at", number])];
    return this.#app.get(`/parts?${new URLSearchParams(pairs)}`);
  }

  async fetch() {
    const first = { size: PAGE_SIZE, part_size: this.query ? MATCHES_PER_GROUP : 0 };
    if (this.group) first.group = this.group;
    const { query } = this;
    let order = this.#order;
    const pageFrom = (offset) =>
      order ? this.#page(first, order.slice(offset, offset + PAGE_SIZE)) : this.#page({ ...first, offset });
    const build = await pageFrom(0);
    order ??= build.order;
    if (query === this.query && (first.group ?? "") === this.group) this.#order = order;
    for (let offset = PAGE_SIZE; offset < Math.min(this.groupCount, build.total); offset += PAGE_SIZE) {
      build.groups.push(...(await pageFrom(offset)).groups);
    }
    for (const group of build.groups.filter(({ name }) => this.partCounts.has(name))) {
      group.parts = [];
      for (let at = 0; at < Math.min(this.partCounts.get(group.name), group.total); at += PAGE_SIZE) {
        const { groups } = await this.#page({ group: group.name, part_offset: at, part_size: PAGE_SIZE });
        group.parts.push(...groups.flatMap(({ parts }) => parts));
      }
    }
    return build;
  }
}
