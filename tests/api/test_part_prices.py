"""A build's parts add up to its price, and a removed part leaves the rest of the build."""

import re

import pytest
import small_pc

import regretopt
from regretopt.errors import InfeasibleError
from regretopt.explain.comparison import compare_options, itemised
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.responses import comparison


def builds(problem):
    return [problem.space.option(problem.space.point(at)) for at in range(problem.space.count())]


def priced(lines, at=0):
    return {line.label: line.prices[at] for line in lines if line.prices}


def test_every_build_adds_up_alone_and_in_a_pair(tmp_path):
    problem = regretopt.load(small_pc.write(tmp_path))
    options, public = builds(problem), PublicProblemView(problem)
    assert len(options) == len(small_pc.builds())
    for pair in zip(options, options[1:] + options[:1], strict=True):
        parts = {name for name in small_pc.PRICES if pair[0].attributes[name]}
        for lines in (comparison(public, pair[:1], whole=True), comparison(public, pair)):
            assert sum(priced(lines).values()) == small_pc.price(parts)
            assert priced(lines)["Base price"] == 300


def test_a_groups_own_price_counts_once(tmp_path):
    path = small_pc.write(tmp_path)
    (tmp_path / "pc.uvl").write_text(
        small_pc.UVL.replace("Storage", "Storage {Price 7}").replace("Power", "Power {Price 2}")
    )
    problem = regretopt.load(path)
    both = next(each for each in builds(problem) if each.attributes["SSD"] and each.attributes["HDD"])
    found = priced(comparison(PublicProblemView(problem), [both], whole=True))
    assert (found["Storage"], found["Base price"]) == (7 + 80 + 50, 302)


def test_hidden_parts_are_not_itemised(tmp_path):
    toml = small_pc.TOML.replace("[criteria]", 'hide = ["Lights"]\n[criteria]').replace(', "Lights"]', "]")
    problem = regretopt.load(small_pc.write(tmp_path, toml))
    lit = next(each for each in builds(problem) if each.attributes["Lights"])
    lines = comparison(PublicProblemView(problem), [lit], whole=True)
    assert priced(lines)["Base price and other charges"] == 320
    assert sum(priced(lines).values()) == lit.attributes["Price"] and "ights" not in repr(lines)


@pytest.mark.parametrize("criterion", ['charge = { value = "1.3 * Price", prefer = "low", money = true }', ""])
def test_a_private_price_is_not_itemised(tmp_path, criterion):
    problem = regretopt.load(small_pc.write(tmp_path, re.sub(r"Price = .*", criterion, small_pc.TOML)))
    option = builds(problem)[0]
    assert priced(comparison(PublicProblemView(problem), [option], whole=True)) == {}
    assert priced(itemised(problem, [option], compare_options(problem, [option], whole=True))) == {}


KIT = """[attributes.colour]
red = { price = 10, fun = 1 }
blue = { price = 25, fun = 2 }
green = { price = 40, fun = 4 }
[attributes.bell]
none = {}
brass = { price = -3, fun = -1 }
[criteria]
price = { prefer = "low", money = true }
fun = {}
"""


def test_a_part_that_is_a_criterion_and_a_discount_count(tmp_path):
    (tmp_path / "kit.toml").write_text(KIT + 'colour = { prefer = "any" }\n')
    problem = regretopt.load(tmp_path / "kit.toml")
    option = next(o for o in builds(problem) if (o.attributes["colour"], o.attributes["bell"]) == ("blue", "brass"))
    assert priced(comparison(PublicProblemView(problem), [option], whole=True)) == {"colour": 25, "bell": -3}


def test_a_build_stored_at_other_prices_is_not_itemised(tmp_path):
    path = small_pc.write(tmp_path)
    old = next(each for each in builds(regretopt.load(path)) if each.attributes["G60"])
    (tmp_path / "pc.uvl").write_text(small_pc.UVL.replace("Price 250", "Price 199"))
    assert priced(comparison(PublicProblemView(regretopt.load(path)), [old], whole=True)) == {}


def test_the_terminal_and_the_report_add_up(tmp_path, run):
    path = small_pc.write(tmp_path)
    printed = run("solve", path).stdout.partition("Whatever")[0]
    total, *parts = map(float, re.findall(r"([\d.]+) EUR", printed))
    assert "Base price" in printed and len(parts) > 3 and sum(parts) == total

    interview = regretopt.Interview(regretopt.load(path))
    interview.report(tmp_path / "report.html")
    cells = re.findall(r'class="price">\+?([\d.]+) EUR', (tmp_path / "report.html").read_text())
    assert sum(map(float, cells)) == interview.recommend().option.attributes["Price"]


@pytest.mark.parametrize("changed", [re.sub("blue.*\n", "", KIT), f"rules = [\"colour != 'blue'\"]\n{KIT}"])
def test_a_pick_of_a_removed_part_is_set_aside(tmp_path, changed):
    (path := tmp_path / "kit.toml").write_text(KIT)
    interview = regretopt.Interview(regretopt.load(path))
    interview.fix("colour", "blue")
    interview.fix("bell", "brass")
    interview.require("price <= 30")
    path.write_text(changed)
    resumed = regretopt.Interview.from_dict(interview.to_dict(), regretopt.load(path))
    assert resumed.recommend().option.attributes["price"] == 10 - 3
    assert [each.subject for each in resumed.set_aside] == interview.requirements[:1]
    with pytest.raises((InfeasibleError, regretopt.InputError)):
        resumed.fix("colour", "blue")
    with pytest.raises(InfeasibleError):
        resumed.fix("colour", "green")


def test_a_budget_that_nothing_meets_is_not_set_aside(tmp_path):
    (path := tmp_path / "kit.toml").write_text(KIT)
    interview = regretopt.Interview(regretopt.load(path))
    interview.fix("colour", "red")
    interview.require("price <= 15")
    path.write_text(re.sub("red.*\n", "", KIT))
    resumed = regretopt.Interview.from_dict(interview.to_dict(), regretopt.load(path))
    assert (resumed.ask(), resumed.stop_reason) == (None, "no_options")
