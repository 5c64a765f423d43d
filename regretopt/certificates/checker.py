"""Checks a regretopt certificate in exact arithmetic. Run it as `python checker.py certificate.json`.

This file needs only Python's standard library, so it can be copied out, read and run alone.

A person's utility for an option y is w.f(y), where the features f are known curves of the option's raw values and the
weights w are unknown. Their statements are constraints A w <= b. For the chosen option x and any multipliers m >= 0,

    w.(f(y) - f(x))  <=  m.b + max over all weights v of v.(f(y) - f(x) - A'm),

and that maximum has a closed form. The certificate gives such multipliers for each rival y, or names another rival
that dominates it. The checker builds f, A and b itself, and evaluates the line above in fractions. If some answers may
be wrong, a rival has several vectors, of which one must be left whichever answers those are.
"""

from __future__ import annotations

import json
import math
import operator
import re
import sys
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import pairwise, permutations
from typing import Any, NamedTuple

FORMAT, VERSION = "regretopt-certificate", 1
MOST_BYTES = 100_000_000
MOST_OPTIONS = 500_000
MOST_STEPS = 20_000_000
MOST_MISTAKES = 200
NEARLY = Fraction(1, 10**6)
"""The tolerance of the checks on a certificate's description of itself. The bound is computed with none."""
EMBEDDED = b'<script type="application/json" id="certificate">'

CONDITION = re.compile(
    r"""(?:(?P<no>not)\s+)?(?P<name>[^\W\d]\w*|`[^`]+`)
    (?:\s*(?P<operator><=|>=|==|!=|<|>)\s*(?:(?P<number>-?\d{1,30}(?:\.\d{1,30})?(?:e[-+]?\d\d?)?)
    |(?P<level>true|false|"[^"\\]*"|'[^'\\]*')))?""",
    re.VERBOSE,
)
OPERATORS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
OPERATORS |= {"==": operator.eq, "!=": operator.ne}
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

STATEMENTS = "that the answers and other statements are what was said"
USUALLY_GIVEN = [STATEMENTS, "the options and their raw values", "the curves, weight bounds and known lines"]
RULES = ("which options the requirement", "which options meet the wish")
"""How the lines begin that name a rule which could not be evaluated."""

Json = dict[str, Any]
Vector = list[Fraction]
ZERO = Fraction(0)


class CertificateError(ValueError):
    """The certificate is malformed, or its proof does not hold."""


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise CertificateError(complaint)


@contextmanager
def step(name: str) -> Iterator[None]:
    """Name the step in any error. Data of the wrong shape becomes a CertificateError too."""
    try:
        yield
    except CertificateError as error:
        raise CertificateError(f"{name}: {error}") from None
    except KeyError as error:
        raise CertificateError(f"{name}: {brief(error.args[0])} is missing") from None
    except (TypeError, ValueError, IndexError, AttributeError, ArithmeticError, RecursionError):
        raise CertificateError(f"{name}: this part is malformed") from None


def brief(value: object) -> str:
    """Quote a value from the certificate, shortened and with control characters escaped."""
    return repr(value[:200]) if isinstance(value, str) else f"a value of type {type(value).__name__}"


def exact(number: Any) -> Fraction:
    """Return the exact value of a double-precision number."""
    require(type(number) in (int, float) and abs(number) <= sys.float_info.max, "a finite number is needed")
    return Fraction(float(number))


def index(at: Any, size: int) -> int:
    require(type(at) is int and 0 <= at < size, f"a whole number from 0 to {size - 1} is needed")
    return int(at)


def rounded_up(number: Fraction) -> float:
    return float(number) if float(number) >= number else math.nextafter(float(number), math.inf)


def minus(left: Vector, right: Vector) -> Vector:
    return [a - b for a, b in zip(left, right, strict=True)]


class Budget:
    """Counts work before it is done, so that an oversized certificate is refused."""

    def __init__(self) -> None:
        self.left = MOST_STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        require(self.left >= 0, f"it is too large: checking it would take over {MOST_STEPS:,} steps")


class Curve:
    """A piecewise-linear function, whose first and last segments extend without end."""

    def __init__(self, data: Json) -> None:
        self.knots, self.heights = list(map(exact, data["knots"])), list(map(exact, data["heights"]))
        require(2 <= len(self.knots) == len(self.heights) <= 100, "a curve needs 2 to 100 knots, each with a height")
        require(all(a < b for a, b in pairwise(self.knots)), "a curve's knots must increase")
        ends = zip(pairwise(self.knots), pairwise(self.heights), strict=True)
        self.slopes = [(top - bottom) / (right - left) for (left, right), (bottom, top) in ends]

    def __call__(self, x: Fraction) -> Fraction:
        at = bisect_right(self.knots, x, 1, len(self.knots) - 1) - 1
        return self.heights[at] + (x - self.knots[at]) * self.slopes[at] if self.slopes[at] else self.heights[at]

    def check_shape(self, criterion: Json) -> None:
        """Check that the curve agrees with the criterion's direction, and with what the person said of it."""
        sign, noise = {"high": 1, "low": -1}.get(criterion["prefer"], 0), NEARLY * max(map(abs, self.heights))
        require(all(sign * (b - a) >= -noise for a, b in pairwise(self.heights)), "a curve runs the wrong way")
        if criterion["ideal"] is not None:
            require(self(exact(criterion["ideal"])) >= max(self.heights) - noise, "a curve does not peak at the ideal")
        if criterion["enough"] is not None:
            enough = exact(criterion["enough"])
            beyond = [self(knot) for knot in self.knots if sign * (knot - enough) > 0]
            require(all(abs(each - self(enough)) <= noise for each in beyond), "a curve rises beyond what is enough")


class Criterion:
    """A criterion's features. Its weight is split in any way among its first `shares` features.

    A criterion with `prefer = "any"` has one share, which its favourite level earns, and then a part-worth for each
    level, between 0 and the weight. An ignored criterion has no weight on a relative scale, and otherwise no effect.
    """

    def __init__(self, data: Json, start: int, relative: bool) -> None:
        self.data, self.name = data, data["name"]
        require(data["prefer"] in ("high", "low", "ideal", "any"), "`prefer` must be high, low, ideal or any")
        require(isinstance(data["ignored"], bool), "`ignored` must be true or false")
        require(data["curves"] or data["prefer"] == "any" or data["ignored"], "it has no curve")
        self.curves = [Curve(curve) for curve in data["curves"]]
        for curve in self.curves:
            curve.check_shape(data)
        self.names = [curve["name"] for curve in data["curves"]]
        if data["prefer"] == "any":
            self.names = [self.name, *(f"{self.name}[{level}]" for level in data["levels"])]
        if data["ignored"] and relative:
            self.names = []
        self.shares = min(len(self.names), 1) if data["prefer"] == "any" else len(self.names)
        self.own = slice(start, start + len(self.names))
        self.weight = list(map(exact, data["weight"] or ()))
        self._known: dict[Any, Vector] = {}

    def features(self, value: Any) -> Vector:
        if value not in self._known:
            self._known[value] = [ZERO] * len(self.names) if self.data["ignored"] else self._features(value)
        return self._known[value]

    def _features(self, value: Any) -> Vector:
        if self.data["prefer"] == "any":
            require(value is None or value in self.data["levels"], f"{brief(self.name)} lacks the level {brief(value)}")
            is_favourite = value is not None and value == self.data["favourite"]
            worths = (value == level and not is_favourite for level in self.data["levels"])
            return [Fraction(each) for each in (is_favourite, *worths)]
        order = self.data["order"]
        x = Fraction(order.index(value), len(order) - 1) if order else exact(value)
        return [curve(x) for curve in self.curves]

    def greatest(self, direction: Vector) -> Fraction:
        """Return the maximum of direction.w over this criterion's weights, if its total weight is 1."""
        return max(direction[: self.shares]) + sum(each for each in direction[self.shares :] if each > 0)


class Constraint(NamedTuple):
    """The inequality row.w <= limit. If an answer implies it, `question` says which."""

    row: Vector
    limit: Fraction
    question: str | None = None


def ordered_pairs(choice: Any, size: int) -> list[tuple[int, int]]:
    """Return each (better, worse) pair of positions that an answer claims, up to its margin."""
    if choice in ("none", "skip"):
        return []
    if choice == "tie":
        return list(permutations(range(size), 2))
    if isinstance(choice, dict):
        best, worst = index(choice["best"], size), index(choice["worst"], size)
        require(best != worst, "the best is also the worst")
        return [(a, b) for a, b in permutations(range(size), 2) if a == best or b == worst]
    top = [index(at, size) for at in (choice if isinstance(choice, list) else [choice])]
    require(len(set(top)) == len(top), "an option is ranked twice")
    return [(a, b) for place, a in enumerate(top) for b in range(size) if b not in top[: place + 1]]


class Table:
    """The options' ids, and their raw values by column."""

    def __init__(self, data: Json, budget: Budget) -> None:
        self.ids, self.columns, self.budget = data["ids"], data["columns"], budget
        require(len(self.ids) <= MOST_OPTIONS, f"there are more than {MOST_OPTIONS:,}")
        budget.spend(len(self.ids) * len(self.columns))
        self.rows = {option: row for row, option in enumerate(self.ids) if isinstance(option, str)}
        require(len(self.rows) == len(self.ids), "each needs a text of its own as its id")
        for name, column in self.columns.items():
            require(isinstance(column, list) and len(column) == len(self.ids), f"{brief(name)} needs a value for each")

    def shown(self, answer: Json) -> list[Json]:
        """Return the values of a question's options. Those that have changed since are kept with the answer."""
        require(isinstance(answer["options"], list), "a question's options are a list")
        require(2 <= len(answer["options"]) <= 20, "a question has 2 to 20 options")
        self.budget.spend(len(answer["options"]) * len(self.columns))
        earlier = answer.get("earlier_values") or [None] * len(answer["options"])
        return [
            {name: column[self.rows[option]] for name, column in self.columns.items()} if then is None else then
            for option, then in zip(answer["options"], earlier, strict=True)
        ]

    def check_rule(self, rule: str, meets: list[bool]) -> None:
        """Check which options meet a rule made of plain conditions, such as `price <= 500 and not used`."""
        for part in (parts := [CONDITION.fullmatch(text.strip()) for text in rule.split(" and ")]):
            require(part and not (part["no"] and part["operator"]), "it is not a plain condition")
        self.budget.spend(len(self.ids) * len(parts))
        tests = [(part, self.columns[part["name"].strip("`")]) for part in parts if part]
        for row, claimed in enumerate(meets):
            truth = all(satisfies(column[row], part) for part, column in tests)
            require(truth == claimed, f"option {brief(self.ids[row])} {'meets' if truth else 'breaks'} it")

    def check_rejection(self, answer: Json, criteria: list[str], removed: set[int]) -> None:
        """Check that "none" removes only the options shown, and others with the same values."""
        self.budget.spend(len(removed) * len(criteria))
        shown = [[values.get(name) for name in criteria] for values in self.shown(answer)]
        for row in removed:
            is_shown = self.ids[row] in answer["options"] or [self.columns[name][row] for name in criteria] in shown
            require(is_shown, f"it removes option {brief(self.ids[row])}, which was not shown")


def satisfies(value: Any, condition: re.Match[str]) -> bool:
    """Test one value against a plain condition. A missing value meets none."""
    if value is None:
        return False
    if condition["number"]:
        return bool(OPERATORS[condition["operator"]](value, float(condition["number"])))
    text = (f"{value:.15g}" if isinstance(value, float) else str(value)).casefold()
    if not condition["operator"]:
        return TRUTHS[text] != bool(condition["no"])
    require(condition["operator"] in ("==", "!="), "it is not a plain condition")
    level = condition["level"].strip("\"'").casefold()
    return bool(OPERATORS[condition["operator"]](TRUTHS.get(text, text), TRUTHS.get(level, level)))


class Person:
    """One person's features, and the constraints that their statements put on the weights."""

    def __init__(self, data: Json, certificate: Json, table: Table) -> None:
        self.data, self.table, self.size = data, table, 0
        self.relative = {"relative": True, "absolute": False}[certificate["scale"]]
        self.mistakes = index(data["mistakes"], MOST_MISTAKES + 1)
        self.criteria: list[Criterion] = []
        for each in data["criteria"]:
            with step(f"criterion {brief(each['name'])}"):
                parts = 1 + len(each["curves"]) + len(each["levels"]) + len(each["order"] or ())
                table.budget.spend(len(table.ids) // 10 + parts * (1000 + len(set(table.columns[each["name"]]))))
                self.criteria.append(criterion := Criterion(each, self.size, self.relative))
                self.size = criterion.own.stop
                if not self.relative:
                    low, high = criterion.weight
                    require(low <= high and (low >= 0 or len(criterion.names) <= 1), "its weight has wrong bounds")
        require(0 < len({c.name for c in self.criteria}) == len(self.criteria), "it needs criteria, named differently")
        self.counted = [criterion for criterion in self.criteria if criterion.names]
        self.wishes = [c for c in self.counted if c.data["wish"] is not None]
        self.constraints: dict[str, Constraint] = {}
        with step("relations"):
            self._add_relations()
        self.answers = [answer for answer in certificate["answers"] if answer.get("member") == data["name"]]
        require(len({answer["question"] for answer in self.answers}) == len(self.answers), "a question is repeated")
        for answer in self.answers:
            with step(f"answer {brief(answer['question'])}"):
                self._add_answer(answer)

    def features(self, values: Json) -> Vector:
        """Return an option's features. A criterion that was added after the option was shown adds nothing."""
        own = (c.features(values[c.name]) if c.name in values else [ZERO] * len(c.names) for c in self.counted)
        return [feature for features in own for feature in features]

    def _add_relations(self) -> None:
        places = {name: [c.own.start + at] for c in self.criteria for at, name in enumerate(c.names)}
        places |= {c.name: list(range(c.own.start, c.own.start + c.shares)) for c in self.criteria}
        stated = {
            f"relation {at}": (each["terms"], exact(each["at_most"]), each["without_wishes"])
            for at, each in enumerate(self.data["relations"])
        }
        for c in self.counted if self.relative else ():
            if c.weight:
                stated[f"least {c.name}"] = {c.name: -1}, -c.weight[0], True
                stated[f"most {c.name}"] = {c.name: 1}, c.weight[1], True
        for key, (terms, limit, without_wishes) in stated.items():
            self.table.budget.spend(self.size)
            row = [ZERO] * self.size
            for name, coefficient in terms.items():
                factor = exact(coefficient)
                for at in places[name]:
                    row[at] += factor
            if self.relative and without_wishes:  # the limit is then a share of the weight that the wishes leave
                for wish in self.wishes:
                    row[wish.own.start] += limit
            self.constraints[key] = Constraint(row, limit)

    def _add_answer(self, answer: Json) -> None:
        question, shown = answer["question"], self.table.shown(answer)
        require(isinstance(question, str), "a question's id is a text")
        pairs = ordered_pairs(answer["choice"], len(shown))
        self.table.budget.spend(self.size * (len(pairs) + len(shown)))
        features = [self.features(values) for values in shown] if pairs else []
        for better, worse in pairs:
            limit = exact(answer["margin"])
            require(limit >= 0, "its margin is negative")
            row = minus(features[worse], features[better])
            self.constraints[f"{question} {better}>{worse}"] = Constraint(row, limit, question)

    def ceiling(self, row: int, origin: Vector, known: dict[Any, Fraction]) -> Fraction:
        """Return the maximum of w.(f(option) - origin) over all weights. `known` caches each criterion's part."""
        parts = []
        for at, criterion in enumerate(self.counted):
            if (key := (at, self.table.columns[criterion.name][row])) not in known:
                self.table.budget.spend(len(criterion.names))
                part = criterion.greatest(minus(criterion.features(key[1]), origin[criterion.own]))
                known[key] = part if self.relative else max(part * end for end in criterion.weight)
            parts.append(known[key])
        return max(parts, default=ZERO) if self.relative else sum(parts, ZERO)

    def features_in(self, row: int) -> Vector:
        return self.features({c.name: self.table.columns[c.name][row] for c in self.counted})

    def bound(self, chosen: int, rivals: list[int]) -> Fraction:
        """Return the bound that the proof gives on this person's loss against any of the rivals."""
        proof, budget, own = self.data["proof"], self.table.budget, self.features_in(chosen)
        reasons = {row: proof["rivals"][row] for row in rivals}
        budget.spend((1 + len(self.counted)) * sum(len(r) if isinstance(r, list) else 1 for r in reasons.values()))
        budget.spend(self.size * sum(1 + len(multipliers) for multipliers in proof["multipliers"]))
        vectors = []
        for at, multipliers in enumerate(proof["multipliers"]):
            with step(f"multipliers {at}"):
                origin, offset, questions = own, ZERO, set[str | None]()
                for key, number in multipliers.items():
                    (coefficients, limit, question), multiplier = self.constraints[key], exact(number)
                    require(multiplier >= 0, "a multiplier is negative")
                    origin = [a + multiplier * b if b else a for a, b in zip(origin, coefficients, strict=True)]
                    offset += multiplier * limit
                    questions.add(question)
                vectors.append((origin, offset, questions - {None}, dict[Any, Fraction]()))
        worst, excess, leaders = ZERO, ZERO, dict[int, tuple[Vector, dict[Any, Fraction]]]()
        for row, reason in reasons.items():
            with step(f"rival {brief(self.table.ids[row])}"):
                require(reason is not None, "nothing bounds the loss against it")
                if isinstance(reason, list):
                    used = [vectors[index(at, len(vectors))] for at in reason]
                    is_covered = one_is_left([questions for _, _, questions, _ in used], self.mistakes, budget)
                    require(is_covered, f"nothing bounds the loss against it if {self.mistakes} answers are wrong")
                    worst = max(worst, *(offset + self.ceiling(row, at, known) for at, offset, _, known in used))
                    continue
                require(isinstance(reasons.get(reason), list), "the rival said to dominate it has no multipliers")
                if reason not in leaders:
                    budget.spend(self.size)
                    leaders[reason] = self.features_in(reason), {}
                excess = max(excess, self.ceiling(row, *leaders[reason]))  # 0 if it is truly dominated
        return worst + excess

    def example_weights(self) -> Vector:
        """Return the proof's example, moved exactly into the weights that are possible before any statement."""
        stated = list(map(exact, self.data["proof"]["example_weights"]))
        require(len(stated) == self.size, f"{self.size} are needed")
        weights, whole = list[Fraction](), ZERO
        for c in self.counted:
            own = [w if len(c.names) == 1 else max(w, ZERO) for w in stated[c.own]]
            low, high = (ZERO, Fraction(1)) if self.relative else c.weight
            whole += (weight := min(max(total := sum(own[: c.shares], ZERO), low), high))
            weights += [weight * w / total if total else weight / c.shares for w in own[: c.shares]]
            weights += [min(w, weight) for w in own[c.shares :]]
        return [w / whole for w in weights] if self.relative else weights

    def admit_example(self) -> None:
        """Check that the example nearly meets the statements, and loosen them until it meets them exactly.

        A contradiction would prove any bound, and with large multipliers even the slightest one would.
        """
        weights, broken = self.example_weights(), set()
        sizes = [Fraction(1) if self.relative else max(map(abs, c.weight)) for c in self.counted for _ in c.names]
        for key, (row, limit, question) in self.constraints.items():
            size = max([Fraction(self.relative), *(abs(a) * b for a, b in zip(row, sizes, strict=True))])
            value = sum((a * w for a, w in zip(row, weights, strict=True) if a and w), ZERO)
            if value > limit + NEARLY * size:
                require(question is not None, f"they break {brief(key)}")
                broken.add(question)
            elif value > limit:
                self.constraints[key] = Constraint(row, Fraction(rounded_up(value)), question)
        require(len(broken) <= self.mistakes, f"they break {len(broken)} answers, so the statements may conflict")


def one_is_left(vectors: list[set[str | None]], mistakes: int, budget: Budget) -> bool:
    """Test whether, whichever answers are the mistakes, some vector uses none. Each is the set of its questions."""
    budget.spend(1 + len(vectors))
    if not vectors or not mistakes:
        return bool(vectors)
    # To leave no vector, one of the first vector's answers must be among the mistakes.
    return all(one_is_left([v for v in vectors if wrong not in v], mistakes - 1, budget) for wrong in vectors[0])


def remaining(certificate: Json, table: Table, given: list[str]) -> list[int]:
    """Return the rows that no requirement or "none" removed. What could not be checked is added to `given`."""
    everything, gone = range(len(table.ids)), set[int]()
    criteria = list({c["name"] for member in certificate["members"] for c in member["criteria"] if c["wish"] is None})
    rejections = [answer for answer in certificate["answers"] if answer["choice"] == "none"]
    for at, said in enumerate([*certificate["requirements"], *rejections]):
        is_rule = at < len(certificate["requirements"])
        name = f"requirement {brief(said['rule'])}" if is_rule else f"answer {brief(said['question'])}"
        with step(name):
            table.budget.spend(len(said["removes"]))
            gone |= (removed := {index(row, len(everything)) for row in said["removes"]})
            if not said["plain"]:
                given.append(f"which options the {name} removes ({len(removed):,})")
            elif is_rule:
                table.check_rule(said["rule"], [row not in removed for row in everything])
            else:
                table.check_rejection(said, criteria, removed)
    return [row for row in everything if row not in gone]


def proven_bounds(certificate: Json) -> tuple[list[float], list[str]]:
    """Return the bound that each member's proof gives, rounded up, and what else than usual is taken as given."""
    with step("certificate"):
        require(isinstance(certificate, dict) and certificate.get("format") == FORMAT, f"its format is not {FORMAT}")
        require(certificate["version"] == VERSION, f"this checker reads only version {VERSION}")
        for part in ("members", "answers", "requirements"):
            require(isinstance(certificate[part], list) and len(certificate[part]) <= 20_000, f"{part}: malformed")
        names = {member["name"] for member in certificate["members"]}
        require(1 <= len(names) == len(certificate["members"]) <= 100, "it needs 1 to 100 members, named differently")
        require(all(answer.get("member") in names for answer in certificate["answers"]), "an answer is nobody's")
        bounds, given, option = list[float](), list[str](), certificate["option"]
        with step("options"):
            table = Table(certificate["options"], Budget())
        rivals = remaining(certificate, table, given)
        require(table.rows.get(option) in rivals, f"option {brief(option)} is not among those that are left")
    for member in certificate["members"]:
        with step("proof" if member["name"] is None else f"member {brief(member['name'])}"):
            person = Person(member, certificate, table)
            for wish in person.wishes:
                with step(f"wish {brief(rule := wish.data['wish']['rule'])}"):
                    if wish.data["wish"]["plain"]:
                        table.check_rule(rule, [{0: False, 1: True}[value] for value in table.columns[wish.name]])
                    else:
                        given.append(f"which options meet the wish {brief(rule)}")
            if questions := [brief(answer["question"]) for answer in person.answers if "earlier_values" in answer]:
                given.append(f"the earlier values in answers {', '.join(questions)}")
            with step("example weights"):
                person.admit_example()
            bounds.append(rounded_up(person.bound(table.rows[option], rivals)))
    return bounds, given


def check(certificate: Json) -> tuple[float, list[str]]:
    """Return the bound that a certificate proves, and what else than usual it takes as given.

    Raises CertificateError, which names the step that fails.
    """
    bounds, given = proven_bounds(certificate)
    with step("max_regret"):
        for member, bound in zip(certificate["members"], bounds, strict=True):
            claimed = min(exact(member["max_regret"]), exact(certificate["max_regret"]))
            require(bound <= claimed, f"it claims {float(claimed)!r}, but the proof gives only {bound!r}")
    return float(certificate["max_regret"]), given


def read(path: str) -> Any:
    """Read a certificate from a JSON file or a decision report. A repeated key is ambiguous, and an error."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> Json:
        require(len(data := dict(pairs)) == len(pairs), "a key is given twice")
        return data

    try:
        with open(path, "rb") as file:
            content = file.read(MOST_BYTES + 1)
        require(len(content) <= MOST_BYTES, f"it has more than {MOST_BYTES:,} bytes")
        if content.removeprefix(BOM_UTF8).lstrip().startswith(b"<"):
            require(content.count(EMBEDDED) == 1, "this page does not hold exactly one certificate")
            content = content.partition(EMBEDDED)[2].partition(b"</script>")[0]
        return json.loads(content, object_pairs_hook=without_repeats)
    except (OSError, ValueError, RecursionError) as error:
        raise CertificateError(f"it cannot be read as a certificate: {error}") from None


def other_statements(member: Json) -> Iterator[str]:
    """Say what narrows a member's utility besides the answers. Any of it can lower the bound."""
    for criterion in member["criteria"]:
        name = brief(criterion["name"])
        if criterion["ignored"]:
            yield f"{name} does not count"
        for key in ("favourite", "ideal", "enough"):
            if (value := criterion.get(key)) is not None:
                yield f"{name} has {key} = {value if type(value) in (int, float) else brief(value)}"
    for relation in member["relations"]:
        if relation.get("source") != "known":
            terms = " + ".join(f"{factor:g} * {brief(name)}" for name, factor in relation["terms"].items())
            yield f"the weights meet {terms or 0} <= {relation['at_most']:g}"


def summary(certificate: Json, given: list[str]) -> str:
    """Say what a checked certificate proves, and on what conditions."""
    option, count = brief(certificate["option"]), len(certificate["options"]["ids"])
    lines = [f"The proof holds: option {option} loses at most {certificate['max_regret']!r} against any that is left."]
    for member in certificate["members"]:
        own = [answer for answer in certificate["answers"] if answer.get("member") == member["name"]]
        used = sum(answer["choice"] not in ("none", "skip") for answer in own)
        whose = "" if member["name"] is None else f" by {brief(member['name'])}"
        lines.append(f"Comparisons{whose}: {used}, of which {member['mistakes']} may be wrong.")
        lines += [f"Also stated{whose}: {each}." for each in other_statements(member)]
    rejections = [answer for answer in certificate["answers"] if answer["choice"] == "none"]
    left = count - len({row for said in certificate["requirements"] + rejections for row in said["removes"]})
    lines.append(f"Options: {count:,}, of which {left:,} are left.")
    lines += [f"Requirement: {brief(said['rule'])}." for said in certificate["requirements"]]
    lines.append("Taken as given:")
    return "\n".join([*lines, *(f"- {each}" for each in given)])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python checker.py certificate.json")
    try:
        print(summary(loaded := read(sys.argv[1]), USUALLY_GIVEN + check(loaded)[1]))
    except CertificateError as failure:
        sys.exit(f"error: {failure}")
