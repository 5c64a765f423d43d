import pytest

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
