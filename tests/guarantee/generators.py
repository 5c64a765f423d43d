"""Tiny random problems in small whole numbers. A problem is plain data, and is determined by its seed."""

import random
from dataclasses import dataclass, field
from math import inf

KINDS = ("catalog", "configuration", "lp", "mip")
KIND_CYCLE = ("catalog", "lp", "configuration", "catalog", "mip", "configuration", "catalog")
LEVELS = ("poor", "fair", "good")


@dataclass
class Criterion:
    name: str
    prefer: str  # "high", "low", "any" for a taste, or "order"
    levels: tuple = ()
    breaks: tuple = ()
    range: tuple | None = None
    weight: tuple | None = None

    @property
    def sign(self):
        return -1 if self.prefer == "low" else 1


@dataclass(frozen=True)
class Rule:
    """`name operator value`. With `when`, a name and a level, it binds only the options that have that level."""

    name: str
    operator: str
    value: object
    when: tuple | None = None


@dataclass
class LinearModel:
    bounds: dict = field(default_factory=dict)  # variable: (lower, upper)
    integers: list = field(default_factory=list)
    rows: list = field(default_factory=list)  # (lower, {variable: coefficient}, upper)
    objectives: dict = field(default_factory=dict)  # name: ({variable: coefficient}, constant)


@dataclass
class Case:
    seed: int
    kind: str
    criteria: list = field(default_factory=list)
    catalog: list | None = None  # a dict for each row
    attributes: dict | None = None  # attribute: {level: {property: amount}}
    model: LinearModel | None = None
    rules: list = field(default_factory=list)
    known: list = field(default_factory=list)  # (a, n, b): n times the weight of a is at least that of b
    absolute: bool = False
    curved: bool = False
    payoff: bool = False  # whether the scale is the payoff table's
    states_criteria: bool = True  # if not, the model's objectives stand in
    space: str = "auto"


def kind_of(seed):
    return KIND_CYCLE[seed % len(KIND_CYCLE)]


def generate(seed):
    rng, case = random.Random(f"problem {seed}"), Case(seed, kind_of(seed))
    {"catalog": _catalog, "configuration": _configuration, "lp": _model, "mip": _model}[case.kind](case, rng)
    if case.states_criteria:
        _preferences(case, rng)
    return case


def _numeric_criteria(rng, count):
    return [Criterion(f"f{at}", rng.choice(["high", "low"])) for at in range(count)]


def _columns(rng, criteria, size):
    """A column for each criterion. Some are constant or repeat another, and sometimes one row is best on all."""
    columns = {}
    for criterion in criteria:
        style, (low, high) = rng.random(), rng.choice([(0, 3), (1, 9), (-5, 5), (1, 60), (1000, 1009)])
        if style < 0.08:
            columns[criterion.name] = [rng.randint(low, high)] * size
        elif style < 0.16 and columns:
            columns[criterion.name] = list(rng.choice(list(columns.values())))
        else:
            columns[criterion.name] = [rng.randint(low, high) for _ in range(size)]
    if rng.random() < 0.06:
        for criterion in criteria:
            columns[criterion.name][0] = (max if criterion.sign > 0 else min)(columns[criterion.name])
    return columns


def _catalog(case, rng):
    size = rng.choice([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 12])
    case.criteria = _numeric_criteria(rng, rng.choice([1, 2, 2, 3, 3, 4]))
    columns = _columns(rng, case.criteria, size)
    for name, prefer in (("brand", "any"), ("grade", "order")):
        if rng.random() < 0.15:
            columns[name] = [rng.choice(LEVELS) for _ in range(size)]
            case.criteria.append(Criterion(name, prefer, LEVELS))
    case.catalog = [{"id": f"o{at}"} | {name: column[at] for name, column in columns.items()} for at in range(size)]
    if rng.random() < 0.1:
        case.catalog.append(case.catalog[0] | {"id": "twin"})
    if rng.random() < 0.25:
        case.rules.append(Rule("f0", rng.choice(["<=", ">=", "<", ">"]), rng.choice(columns["f0"])))


def _configuration(case, rng):
    case.criteria = _numeric_criteria(rng, rng.choice([1, 2, 2, 3, 3]))
    levels = {f"a{at}": LEVELS[: rng.randint(2, 3)] for at in range(rng.randint(1, 3))}
    parts = [(name, level) for name in levels for level in levels[name]]
    columns = _columns(rng, case.criteria, len(parts))
    case.attributes = {name: {} for name in levels}
    for at, (name, level) in enumerate(parts):
        case.attributes[name][level] = {criterion: column[at] for criterion, column in columns.items()}
    for _ in range(rng.choice([0, 1, 1, 2])):
        name, level = rng.choice(parts)
        case.rules.append(Rule(name, rng.choice(["==", "!="]), level, when=rng.choice(parts)))
    if rng.random() < 0.35:
        total = sum(rng.choice(list(own.values()))["f0"] for own in case.attributes.values())
        case.rules.append(Rule("f0", rng.choice(["<=", ">=", "<", ">"]), total))
    if rng.random() < 0.25:
        case.criteria.append(Criterion("a0", rng.choice(["any", "order"]), levels["a0"]))
    case.space = rng.choice(["auto", "auto", "listed", "compiled", "compiled", "mip"])


def _terms(rng, names, low, high):
    terms = {name: rng.randint(low, high) for name in names if rng.random() < 0.75}
    return {name: amount for name, amount in terms.items() if amount} or {rng.choice(names): 1}


def _packing(model, rng, names):
    """Non-negative variables that only the rows bound."""
    model.bounds |= dict.fromkeys(names, (0, inf))
    for _ in range(rng.randint(1, 3)):
        model.rows.append((-inf, _terms(rng, names, 1, 5), rng.choice([1, 2, 5, 10, 50, 100, 500])))
    for name in names:
        if not any(name in terms for _, terms, _ in model.rows):
            model.rows[0][1][name] = 1


def _around_a_point(model, rng, names):
    """Bounds, inequalities and equations that one point satisfies. A side may be a bound, a row, or left open."""
    point = {name: rng.randint(-3, 6) for name in names}
    for name in names:
        low, high = point[name] - rng.randint(0, 5), point[name] + rng.randint(0, 5)
        model.bounds[name] = rng.choice([(low, high)] * 3 + [(low, inf), (-inf, high), (-inf, inf)])
        if model.bounds[name] != (low, high) and rng.random() < 0.7:
            model.rows.append((low, {name: 1}, high))
    for _ in range(rng.randint(1, 3)):
        terms = _terms(rng, names, -4, 5)
        value = sum(amount * point[name] for name, amount in terms.items())
        low, high = value - rng.randint(0, 6), value + rng.randint(0, 6)
        low, high = rng.choice([(low, inf), (-inf, high), (low, inf), (-inf, high), (low, high), (value, value)])
        model.rows.append((low, terms, high))


def _integers(model, rng, continuous):
    """Whole numbers with few values, which switch continuous variables on or share a row with them."""
    for at in range(rng.randint(1, 2) if continuous else rng.randint(2, 3)):
        name, (low, high) = f"n{at}", rng.choice([(0, 1), (0, 1), (0, 2), (0, 3), (-1, 1)])
        model.integers.append(name)
        model.bounds[name] = rng.choice([(low, high), (low, high), (low, inf), (-inf, inf)])
        if model.bounds[name] != (low, high):
            model.rows.append((2 * low - 1, {name: 2}, 2 * high + 1))
        if continuous and rng.random() < 0.5:
            model.rows.append((-inf, {rng.choice(continuous): 1, name: -rng.choice([3, 10, 100])}, rng.randint(0, 4)))
    model.rows.append((-inf, _terms(rng, list(model.bounds), 1, 5), rng.randint(2, 20)))


def _model(case, rng):
    model = case.model = LinearModel()
    continuous = [f"x{at}" for at in range(rng.randint(2, 3) if case.kind == "lp" else rng.randint(0, 2))]
    if continuous:
        rng.choice([_packing, _around_a_point])(model, rng, continuous)
    if case.kind == "mip":
        _integers(model, rng, continuous)
        case.space = "auto" if continuous else rng.choice(["auto", "mip", "mip"])
    names = list(model.bounds)
    case.criteria = _numeric_criteria(rng, rng.choice([1, 2, 2, 2, 2, 3, 3]))
    for criterion in case.criteria:
        style, terms = rng.random(), _terms(rng, names, -5, 9)
        equations = [row for low, row, high in model.rows if low == high]
        if style < 0.07:
            terms = dict(equations[0]) if equations else {}
        elif style < 0.14 and model.objectives:
            terms = dict(rng.choice(list(model.objectives.values()))[0])
        elif style < 0.6 and model.objectives:  # random objectives seldom conflict in so few variables
            first, way = model.objectives["f0"][0], -criterion.sign * case.criteria[0].sign
            terms = {name: way * (1 if first[name] > 0 else -1) * rng.randint(1, 9) for name in first}
        model.objectives[criterion.name] = (terms, rng.choice([0, 0, 0, 7, -20, 1000]))
    if len(continuous) < 3 and rng.random() < 0.3:
        # A deviation from a goal, or the variable of a min-max objective: either can get worse for ever.
        model.bounds["over"] = rng.choice([(0, inf), (-inf, inf)])
        for _ in range(rng.randint(1, 2)):
            model.rows.append((-inf, _terms(rng, names, -3, 5) | {"over": -1}, rng.randint(0, 10)))
        case.criteria[-1].prefer, model.objectives[case.criteria[-1].name] = "low", ({"over": 1}, 0)
    if rng.random() < 0.04:
        terms = _terms(rng, names, 1, 3)
        model.rows += [(3, terms, inf), (-inf, dict(terms), 2)]
    case.states_criteria = rng.random() < 0.6
    case.payoff = not case.states_criteria or rng.random() < 0.3


def _preferences(case, rng):
    """What the instance says of weights, ranges and shapes."""
    numeric = [criterion for criterion in case.criteria if not criterion.levels]
    if len(numeric) == len(case.criteria) and rng.random() < 0.2:
        case.absolute, case.payoff = True, False
        for criterion in numeric:
            low = rng.choice([0, 0, 1, 2] if case.model else [-2, 0, 0, 1, 2])
            criterion.weight = (low, max(low + rng.choice([0, 1, 3]), 1))
        return
    case.curved = rng.random() < (0.05 if case.model else 0.12)
    if len(numeric) > 1 and rng.random() < 0.3:
        first, second = rng.sample(numeric, 2)
        case.known.append((first.name, rng.choice([1, 1, 2, 3]), second.name))
    if len(numeric) > 1 and rng.random() < 0.2:
        rng.choice(numeric).weight = rng.choice([(0.125, 0.5), (0, 0.75), (0.25, 1), (0.5, 0.5)])
    if rng.random() < 0.1:
        rng.choice(numeric).range = rng.choice([(0, 10), (-20, 100), (2, 4)])
    elif not case.model and rng.random() < 0.12:
        rng.choice(numeric).breaks = rng.choice([(2.5,), (1.5, 5.5), (20.5,)])
