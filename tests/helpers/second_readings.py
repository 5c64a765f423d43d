"""Counts a small model's configurations by brute force from its text. Shares no code with the product's readers."""

import itertools
import xml.etree.ElementTree as ET

import highspy
import numpy as np
import source_checks


def _count(domains, holds):
    return sum(bool(holds(dict(zip(domains, values, strict=True)))) for values in itertools.product(*domains.values()))


def dimacs(path):
    lines = [line.split() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    size = next(int(words[2]) for words in lines if words[0] == "p")
    literals = [int(word) for words in lines if words[0][0] not in "cp%" for word in words]
    clauses = [list(group) for is_clause, group in itertools.groupby(literals, bool) if is_clause]
    return _count(
        dict.fromkeys(range(1, size + 1), (False, True)),
        lambda on: all(any(on[abs(literal)] == (literal > 0) for literal in clause) for clause in clauses),
    )


def featureide(path):
    root = ET.parse(path).getroot()
    names = [element.get("name") for element in root.find("struct")[0].iter()]
    return _count(dict.fromkeys(names, (False, True)), lambda chosen: source_checks.featureide(root, chosen))


def xcsp(path):
    root = ET.parse(path).getroot()
    relations = {relation.get("name"): relation for relation in root.iter("relation")}
    values = {}
    for domain in root.iter("domain"):
        spans = [word.split("..") for word in domain.text.split()]
        values[domain.get("name")] = {n for span in spans for n in range(int(span[0]), int(span[-1]) + 1)}

    def holds(constraint, chosen):
        relation = relations[constraint.get("reference")]
        listed = [[int(word) for word in row.split()] for row in relation.text.split("|")]
        is_listed = [chosen[name] for name in constraint.get("scope").split()] in listed
        return is_listed == (relation.get("semantics") == "supports")

    domains = {variable.get("name"): values[variable.get("domain")] for variable in root.iter("variable")}
    return _count(domains, lambda chosen: all(holds(each, chosen) for each in root.iter("constraint")))


def program(path):
    """As HiGHS reads an LP or MPS file. None unless it does so without complaint, and finds a few small integers."""
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    if highs.readModel(str(path)) != highspy.HighsStatus.kOk:
        return None
    lp = highs.getLp()
    lower, upper = np.ceil(lp.col_lower_), np.floor(lp.col_upper_)
    if list(lp.integrality_) != [highspy.HighsVarType.kInteger] * lp.num_col_ or np.prod(upper - lower + 1) > 1e4:
        return None
    matrix, sparse = np.zeros((lp.num_row_, lp.num_col_)), lp.a_matrix_
    matrix[sparse.index_, np.repeat(np.arange(lp.num_col_), np.diff(sparse.start_))] = sparse.value_
    if not (matrix.any(axis=0) | (np.array(lp.col_cost_) != 0)).all():
        return None  # HiGHS takes a line that it does not know, such as a misspelt marker, for an unused column
    sums = np.array(list(itertools.product(*map(np.arange, lower, upper + 1)))) @ matrix.T
    return int(((sums >= lp.row_lower_) & (sums <= lp.row_upper_)).all(axis=1).sum())
