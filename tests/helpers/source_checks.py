"""Checks a configuration against a model file's own text. Shares no code with the product's readers."""

import re
import xml.etree.ElementTree as ET


def satisfies(path, chosen):
    if path.suffix == ".uvl":
        return uvl(path.read_text(), chosen)
    if path.suffix == ".dimacs":
        return dimacs(path.read_text(), chosen)
    root = ET.parse(path).getroot()
    return xcsp(root, chosen) if root.tag == "instance" else featureide(root, chosen)


def dimacs(text, chosen):
    lines = [line.split(None, 2) for line in text.splitlines() if line.startswith("c ")]
    true = {int(number.rstrip("$")) * (1 if chosen[name.strip()] else -1) for _, number, name in lines}
    clauses = [line.split() for line in text.splitlines() if line.strip() and line[0] not in "cp"]
    return all(true & set(map(int, clause)) for clause in clauses)


def xcsp(root, chosen):
    allowed = {r.get("name"): {tuple(row.split()) for row in r.text.split("|")} for r in root.iter("relation")}
    taken = {c: tuple(str(chosen[name]) for name in c.get("scope").split()) for c in root.iter("constraint")}
    return all(row in allowed[constraint.get("reference")] for constraint, row in taken.items())


def group_holds(kind, parent, children):
    count = sum(children)
    wanted = {"or": count >= 1, "alternative": count == 1, "mandatory": count == len(children), "optional": True}
    return wanted[kind] if parent else count == 0


def featureide(root, chosen):
    def feature(element):
        children = [child for child in element if child.tag != "attribute"]
        on, parent = [chosen[child.get("name")] for child in children], chosen[element.get("name")]
        if element.tag == "and":
            kinds = ["mandatory" if child.get("mandatory") == "true" else "optional" for child in children]
            own = all(group_holds(kind, parent, [child]) for kind, child in zip(kinds, on, strict=True))
        else:
            own = not children or group_holds({"alt": "alternative", "or": "or"}[element.tag], parent, on)
        return own and all(map(feature, children))

    def rule(element):
        parts = [rule(child) for child in element]
        if element.tag == "var":
            return chosen[element.text]
        return {"not": not parts[0], "imp": parts[0] <= parts[-1], "disj": any(parts)}.get(element.tag, all(parts))

    top = root.find("struct")[0]
    return chosen[top.get("name")] and feature(top) and all(map(rule, root.iter("rule")))


def uvl(text, chosen):
    """Boolean UVL with one tab a level."""
    tree, _, constraints = text.partition("features\n")[2].partition("\nconstraints")
    path, groups = [], {}
    for at, line in enumerate(filter(str.strip, tree.splitlines())):
        depth = len(line) - len(line.lstrip("\t")) - 1
        path[depth:] = [(at, re.match(r'"[^"]+"|[^\s{]+', line.strip())[0].strip('"'))]
        if depth and depth % 2 == 0:
            groups.setdefault((path[-2], path[-3][1]), []).append(chosen[path[-1][1]])
    tree_holds = all(group_holds(kind, chosen[parent], children) for ((_, kind), parent), children in groups.items())
    return (
        chosen[path[0][1]]
        and tree_holds
        and all(formula(line, chosen) for line in constraints.splitlines() if line.strip())
    )


def formula(line, chosen):
    tokens = re.findall(r'"[^"]+"|<=>|=>|[!&|()]|[^\s!&|()]+', line)[::-1]
    levels = [("<=>", lambda a, b: a == b), ("=>", lambda a, b: a <= b), ("|", max), ("&", min)]

    def read(level):
        if level < len(levels):
            value = read(level + 1)
            while tokens and tokens[-1] == levels[level][0]:
                tokens.pop()
                value = levels[level][1](value, read(level + 1))
            return value
        token = tokens.pop()
        if token == "(":
            return (read(0), tokens.pop())[0]
        return not read(level) if token == "!" else chosen[token.strip('"')]

    return read(0)
