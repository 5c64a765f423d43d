"""A build reads as a parts list."""

import random

import pytest
import small_pc

import regretopt
from regretopt.cli.terminal import prompts
from regretopt.explain.comparison import compare_options
from regretopt.explain.parts import parts_list


def every_option(problem):
    return [problem.space.option(problem.space.point(at)) for at in range(problem.space.count())]


def test_a_build_has_a_line_for_each_group(tmp_path):
    interview = regretopt.Interview(problem := regretopt.load(small_pc.write(tmp_path)))
    for part in ("Ember 5", "G60", "W750", "SSD", "HDD", "Lights"):
        interview.fix(part)
    lines = compare_options(problem, [interview.recommend().option], whole=True)[4:]
    assert [(line.group, line.label, line.values[0]) for line in lines] == [
        (None, "Processor", "Ember 5"),
        (None, "Graphics card", "G60"),
        (None, "Power", "750 W"),
        (None, "Storage", "SSD, HDD"),
        ("Extras", "Case lights", True),
    ]
    assert (lines[0].details, lines[3].parts) == (("Ember",), (("SSD", "HDD"),))


def test_the_terminal_prints_a_parts_list(tmp_path, run):
    printed = " ".join(run("solve", small_pc.write(tmp_path)).stdout.split())
    assert "Graphics card" in printed and "Power 400 W" in printed and "Swift yes" not in printed


def random_tree(rng, depth, names):
    lines = [f"{'  ' * (2 * depth + 1)}F{len(names)} {{fun {rng.randint(1, 5)}}}"]
    names.append(f"F{len(names)}")
    for _ in range(rng.choice([1, 2] if not depth else [0, 1, 1, 2]) if depth < 3 and len(names) < 10 else 0):
        kind = rng.choice(["mandatory", "optional", "alternative", "alternative", "or", "[0..1]"])
        lines.append("  " * (2 * depth + 2) + kind)
        for _ in range(rng.randint(1, 3)):
            lines += random_tree(rng, depth + 1, names)
    return lines


@pytest.mark.parametrize("seed", range(30))
def test_the_groups_tell_every_two_builds_apart_and_name_nothing_hidden(tmp_path, seed):
    rng, names = random.Random(seed), []
    (tmp_path / "tree.uvl").write_text("\n".join(["features", *random_tree(rng, 0, names), ""]))
    hidden = rng.sample(names, seed % 3)
    (tmp_path / "tree.toml").write_text(f'model = {{ file = "tree.uvl", hide = {hidden} }}\n[criteria]\nfun = {{}}')
    problem = regretopt.load(tmp_path / "tree.toml", space="listed")
    groups, options = parts_list(problem.instance).groups, every_option(problem)
    read = [tuple(tuple(group.chosen(option.attributes)) for group in groups) for option in options]
    assert all(
        len(own) <= 1 for lines in read for group, own in zip(groups, lines, strict=True) if group.is_alternative
    )
    assert len({group.name for group in groups}) == len(groups)
    words = {word for g in groups for p in g.parts for word in f"{g.name} {g.label} {p.label} {p.family}".split()}
    assert words.isdisjoint(hidden)
    assert len(set(read)) == len({tuple(o.attributes[name] for name in names if name not in hidden) for o in options})


@pytest.mark.parametrize("limits", [(900, 1200), (1200, 900), (900, 900)])
def test_two_limits_on_the_price_are_one_budget(tmp_path, limits):
    rules = f"rules = {[f'Price <= {limit}' for limit in limits]}\n"
    problem = regretopt.load(small_pc.write(tmp_path, rules + small_pc.TOML), space="compiled")
    assert problem.space.count() == sum(small_pc.price(build) <= 900 for build in small_pc.builds())


def test_the_terminal_says_what_to_give_up(tmp_path):
    interview = regretopt.Interview(regretopt.load(small_pc.write(tmp_path)))
    interview.fix("W400")
    with pytest.raises(regretopt.InputError) as refusal:
        prompts.require(interview, "G90")
    reason = "“Graphics card: G90” does not go with “Power: 400 W”. You could:"
    assert str(refusal.value).splitlines() == [reason, "  give up “Power: 400 W”"]


@pytest.mark.parametrize(
    ("typed", "reply"),
    [
        ("require G90", "We offer nothing with “Graphics card: G90”."),
        ("wish G90", "We offer nothing with “Graphics card: G90”."),
        ("require Lights and W400", "We offer nothing with “Case lights and 400 W”."),
        ("budget 100", "nothing with “Price at most 100 EUR”. You could: settle for “Price at most 390 EUR”"),
        ("require 750 W\nbudget 900\nbudget 400", "give up “Power: 750 W” settle for “Price at most 480 EUR”"),
        ("require case lights", "Noted. Must have: Case lights"),
    ],
)
def test_the_terminal_speaks_in_labels_and_quotes_no_rule_of_the_model(run, tmp_path, typed, reply):
    small_pc.write(tmp_path, 'rules = ["Price <= 1400"]\n' + small_pc.TOML)
    said = " ".join(run("ask", "pc.toml", "--no-openers", typed=f"{typed}\n").stdout.split())
    assert reply in said
    assert "pc.uvl" not in said and "1400" not in said
