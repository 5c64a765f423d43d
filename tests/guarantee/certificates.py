"""Every certificate must prove the reported bound, and an altered one must fail or still prove something true.

What an altered certificate claims is judged by a brute force over its statements, which never reads its proof.
"""

import copy
import itertools
import json
import random

import numpy as np
from scipy.optimize import linprog

import regretopt

from .checks import TOLERANCE, expect
from .interviews import Interviewee


def height(curve, x):
    knots, heights = curve["knots"], curve["heights"]
    at = min(max(np.searchsorted(knots, x) - 1, 0), len(knots) - 2)
    return heights[at] + (x - knots[at]) / (knots[at + 1] - knots[at]) * (heights[at + 1] - heights[at])


class Claim:
    """One member's weights as a linear program, in which every weight and the utility are of order 1."""

    def __init__(self, certificate, member):
        self.certificate, self.member, self.relative = certificate, member, certificate["scale"] == "relative"
        self.terms = []  # the criterion, the name, whether it is part of the criterion's weight, and the function
        for c in member["criteria"]:
            if c["prefer"] == "any":
                self.terms.append((c, c["name"], True, lambda x, c=c: x is not None and x == c["favourite"]))
                for level in c["levels"]:
                    self.terms.append(
                        (c, f"{c['name']}[{level}]", False, lambda x, c=c, v=level: x == v != c["favourite"])
                    )
            for curve in c["curves"]:
                place = (lambda x, order=c["order"]: order.index(x) / (len(order) - 1)) if c["order"] else float
                self.terms.append((c, curve["name"], True, lambda x, curve=curve, place=place: height(curve, place(x))))
        self.sizes = np.array([1 if self.relative else max(map(abs, c["weight"])) or 1 for c, *_ in self.terms])
        table = certificate["options"]
        self.options = {
            option: self.features({name: column[row] for name, column in table["columns"].items()})
            for row, option in enumerate(table["ids"])
        }
        self.unit = 1 if self.relative else np.ptp(list(self.options.values()), axis=0).max() or 1

    def features(self, values):
        return self.sizes * [
            c["name"] in values and not c["ignored"] and f(values[c["name"]]) for c, *_, f in self.terms
        ]

    def weight(self, name):
        total = [c["name"] == name and is_share for c, _, is_share, _ in self.terms]
        return self.sizes * (total if any(total) else [own == name for _, own, *_ in self.terms])

    def certain(self):
        criteria = self.member["criteria"]
        wishes = sum(self.weight(c["name"]) for c in criteria if c["wish"]) * self.relative
        rows = [(self.weight(name) - self.weight(c["name"]), 0) for c, name, is_share, _ in self.terms if not is_share]
        for c in criteria:
            if self.relative and c["ignored"]:
                rows.append((self.weight(c["name"]), 0))
            elif c["weight"]:
                for sign, end in zip((-1, 1), c["weight"], strict=True):
                    rows.append((sign * (self.weight(c["name"]) + end * wishes), sign * end))
        for relation in self.member["relations"]:
            row = sum((factor * self.weight(name) for name, factor in relation["terms"].items()), 0 * self.sizes)
            rows.append((row + relation["at_most"] * wishes * relation["without_wishes"], relation["at_most"]))
        if self.relative and not all(c["ignored"] for c in criteria):
            total = sum(self.weight(c["name"]) for c in criteria)
            rows += [(total, 1), (-total, -1)]
        return [(row / (np.abs(row).max() or 1), limit / (np.abs(row).max() or 1)) for row, limit in rows]

    def cuts(self, answer):
        choice, earlier = answer["choice"], answer.get("earlier_values") or [None] * len(answer["options"])
        shown = [
            self.options[o] if v is None else self.features(v) for o, v in zip(answer["options"], earlier, strict=True)
        ]
        places = dict.fromkeys(range(len(shown)), 50)
        if isinstance(choice, dict):
            places |= {choice["best"]: 0, choice["worst"]: 99}
        elif choice != "tie":
            places |= {at: place for place, at in enumerate(choice if isinstance(choice, list) else [choice])}
        pairs = [(a, b) for a in places for b in places if places[a] < places[b] or (choice == "tie" and a != b)]
        return [((shown[b] - shown[a]) / self.unit, answer["margin"] / self.unit) for a, b in pairs]

    def max_regret(self):
        certificate, ids, certain = self.certificate, self.certificate["options"]["ids"], self.certain()
        own = [answer for answer in certificate["answers"] if answer.get("member") == self.member["name"]]
        answers = [self.cuts(answer) for answer in own if answer["choice"] not in ("none", "skip")]
        removing = certificate["requirements"] + [each for each in certificate["answers"] if each["choice"] == "none"]
        rivals = set(ids) - {ids[row] for said in removing for row in said["removes"]}
        assert certificate["option"] in rivals
        leads = np.unique([self.options[rival] - self.options[certificate["option"]] for rival in rivals], axis=0)
        bounds = [(-1 if c["weight"] and c["weight"][0] < 0 else 0, 1) for c, *_ in self.terms]
        leads, worst = leads / self.unit, 0
        for right in itertools.combinations(answers, max(len(answers) - self.member["mistakes"], 0)):
            rows, limits = zip((0 * self.sizes, 0), *certain, *itertools.chain(*right), strict=True)
            for lead in leads[np.argsort(-leads.max(axis=1))]:
                if np.maximum(lead, lead * np.array(bounds)[:, 0]).sum() > worst:
                    if (result := linprog(-lead, rows, limits, bounds=bounds)).status == 2:
                        break
                    worst = max(worst, -result.fun)
        return worst * self.unit


def is_true(certificate):
    for member in certificate["members"]:
        claim = Claim(certificate, member)
        if claim.max_regret() > min(member["max_regret"], certificate["max_regret"]) + TOLERANCE * claim.unit:
            return False
    return True


def altered(certificate, kind, rng):
    """Returns a copy with one change of this kind, or None if the certificate has nothing of the kind."""
    certificate = copy.deepcopy(certificate)
    member, table = rng.choice(certificate["members"]), certificate["options"]
    answers = [answer for answer in certificate["answers"] if "margin" in answer]
    vectors = [vector for vector in member["proof"]["multipliers"] if vector]
    if kind == "bound":
        certificate["max_regret"] *= (factor := rng.choice([0, 0.5, 0.999, 2]))
        member["max_regret"] *= factor
    elif kind == "option":
        certificate["option"] = rng.choice(table["ids"])
    elif kind == "mistakes":
        member["mistakes"] += 1
    elif kind == "value":
        column = rng.choice(list(table["columns"].values()))
        row, other = rng.randrange(len(column)), rng.choice(column)
        column[row] = other * rng.choice([0.5, 1, 1.5]) if isinstance(other, float) else other
    elif kind == "answer" and answers:
        answer = rng.choice(answers)
        order = rng.sample(range(len(answer["options"])), len(answer["options"]))
        changes = [{"choice": each} for each in (order[0], order, {"best": order[0], "worst": order[1]}, "tie", "skip")]
        changes += [{"options": [answer["options"][at] for at in order]}, {"margin": 10 * answer["margin"]}]
        answer |= rng.choice(changes)
    elif kind == "multiplier" and vectors:
        vector = rng.choice(vectors)
        vector[rng.choice(list(vector))] *= rng.choice([-1, 0, 0.9, 1.1, 1e6])
        if rng.random() < 0.5:  # a forger would lower the bound as well
            certificate["max_regret"] = member["max_regret"] = 0.9 * member["max_regret"]
    else:
        return None
    return certificate


ALTERATIONS = ("bound", "option", "answer", "value", "multiplier", "mistakes")


def check_alteration(certificate, kind, rng, tally):
    if (forged := altered(certificate, kind, rng)) in (None, certificate):
        return
    try:
        regretopt.verify(forged)
    except regretopt.InputError:
        tally[f"altered {kind}: refused"] += 1
    else:
        expect(is_true(forged), f"false certificate: it was accepted with an altered {kind}: {json.dumps(forged)}")
        tally[f"altered {kind}: still true"] += 1


def check_certificate(trial, interview, rng, tally):
    best = interview.recommend()
    try:
        certificate = json.loads(json.dumps(interview.certificate(), allow_nan=False))
    except regretopt.InputError as error:
        expect(trial.case.model and "must list every option" in str(error), f"refusal: {error}")
        tally["certificate: options cannot be listed"] += 1
        return
    proven, reported = map(trial.shown.read_utility, (regretopt.verify(certificate, trial.problem), best.max_regret))
    expect(certificate["option"] == best.option.id, "false certificate: it is about another option")
    expect(abs(proven - reported) <= trial.tolerance, f"loose certificate: it proves {proven}, and not {reported}")
    tally["certificate: verified"] += 1
    check_alteration(certificate, rng.choice(ALTERATIONS), rng, tally)


class CertifiedInterviewee(Interviewee):
    """Checks the certificate after each step, in place of the far slower brute force on the recommendation."""

    def run(self, tally):
        self.tally, self.forger = tally, random.Random(f"forger {self.case.seed}")
        super().run(tally)

    def check_recommendation(self):
        check_certificate(self.trial, self.interview, self.forger, self.tally)
