// Looks things up in the server's description of a problem.

const same = (one, other) => one.toLowerCase() === other.toLowerCase();

// By its own name, its name in a rule, or the name of its line.
export const criterionOf = (problem, name) =>
  problem.criteria.find((each) => same(each.name, name) || each.expression === name) ??
  problem.criteria.find((each) => !each.is_column && same(`${each.name}_value`, name));

// An instance need not mark its price as `money`.
export const priceOf = (problem) =>
  problem.criteria.find((each) => each.money && each.range) ??
  problem.criteria.find((each) => each.range && each.prefer === "low" && /^(price|cost)(?![a-z])/i.test(each.name));

export const isPrice = (problem, name) => {
  const price = priceOf(problem);
  return price !== undefined && criterionOf(problem, name) === price;
};

export const hasDirection = (criterion) => ["low", "high"].includes(criterion?.prefer);

// What a form needs to know of a criterion or an attribute: numbers have a `range`, and the rest have `levels`.
export function subjectOf(words, name) {
  const criterion = criterionOf(words.problem, name);
  if (criterion?.range) return { ...criterion, levels: null };
  const listed = Object.entries(words.problem.attributes).find(([each]) => same(each, name))?.[1];
  // Whoever picks a part wants it, so "yes" comes first.
  const levels = (listed ?? criterion?.levels)?.toSorted((one, other) => (other === true) - (one === true));
  return { name, label: criterion?.label ?? words.name(name), prefer: criterion?.prefer, levels };
}
