import pandas as pd
import pytest
from sheets import FAULTS

import regretopt


def test_no_budget_settles_the_opener_until_it_is_undone():
    interview = regretopt.Interview(regretopt.load("example:headphones"))
    budget = interview.openers[0]
    interview.settle(budget, None)
    assert budget not in regretopt.Interview.from_dict(interview.to_dict(), interview.problem).openers
    interview.undo()
    assert interview.openers[0] == budget


def test_a_repeated_request_keeps_its_question():
    interview = regretopt.Interview(regretopt.load("example:headphones"))
    option = interview.ranking(3)[2].option
    interview.consider(option)
    question = interview.ask()
    interview.consider(option)
    assert interview.ask() == question
    interview.tell(question, "none")
    assert not interview.is_on_offer(option)


def test_a_name_is_no_opener_or_statement():
    interview = regretopt.Interview(regretopt.load("example:headphones"))
    with pytest.raises(regretopt.InputError, match="one of `openers`"):
        interview.settle("price", 100)
    with pytest.raises(regretopt.InputError, match="one of `statements`"):
        interview.retract("price <= 100")


@pytest.mark.parametrize("title", ["name", None])
def test_none_rules_out_a_product_under_all_its_ids(title):
    rows = pd.read_csv(FAULTS / "duplicate_rows.csv")
    rows.loc[6], rows.loc[7] = ["A3", "Arlo", 50, 3.0], ["F1", "Fenn", 60, 4.7]
    criteria = {"price": {"prefer": "low"}, "rating": {}}

    def shop(rows):
        return regretopt.load(rows, catalog={"id": "id", "title": title}, criteria=criteria)

    interview = regretopt.Interview(shop(rows))
    interview.consider("A1")
    interview.tell(question := interview.ask(), "none")
    out = {option.id for option in question.options} | {"A2"}
    assert {each for each in rows.id if not interview.is_on_offer(each)} == out
    for changed in (rows[rows.id != "A1"], rows.assign(price=rows.price + 5)):
        assert not regretopt.Interview.from_dict(interview.to_dict(), shop(changed)).is_on_offer("A2")
