"""Prints an interview's recommendation, reasons, ranking and statements."""

from regretopt.cli import output
from regretopt.cli.console import print_table, say
from regretopt.cli.output import explain_witness
from regretopt.cli.terminal import parsing
from regretopt.errors import listing
from regretopt.explain.comparison import title_of
from regretopt.explain.labels import amount, called
from regretopt.interview.interview import Interview
from regretopt.interview.log.history import Said
from regretopt.interview.log.questions import Answer
from regretopt.interview.results.explanation import Explanation
from regretopt.interview.results.recommendation import Recommendation
from regretopt.model.rules import syntax
from regretopt.problem import Problem
from regretopt.spaces.base import Capability


def wished_names(interview: Interview) -> list[str]:
    """What a wish reads must be seen, or two options may seem to differ for no reason."""
    return [name for said in interview.statements if said.kind == "wish" for name in syntax.names_in(said.about)]


def print_progress(interview: Interview) -> None:
    best, problem = interview.recommend(), interview.problem
    likely, worst = (output.loss(problem, value) for value in (best.probable_loss, best.max_regret))
    title = title_of(problem, best.option)
    named = f"The best so far, {title}," if title else "The best so far"
    say(f"{named} probably loses no more than {likely}; at worst {worst}, {_condition(best)}.", "dim")


def print_recommendation(interview: Interview, shortlist: int) -> Recommendation:
    best, problem = interview.recommend(shortlist), interview.problem
    say("Recommended" + (", best first" if len(best.options) > 1 else ""), "bold")
    output.print_options(problem, best.options, also=wished_names(interview))
    about = f" (worth about {output.money(problem, best.probable_loss_money)})" if best.probable_loss_money else ""
    subject = "the first" if len(best.options) > 1 else "it"
    likely = output.loss(problem, best.probable_loss)
    claim = "nothing" if likely.rstrip("%") == "0" else f"no more than {likely}{about}"
    say(f"Compared with the best option for you, {subject} probably loses {claim}.")
    say("That holds for nine in ten people who answer as you did.")
    in_money = f", or {output.money(problem, best.max_regret_money)}" if best.max_regret_money else ""
    say(f"At worst it loses {output.loss(problem, best.max_regret)}{in_money}, {_condition(best)}.")
    if len(best.options) > 1:
        bound = output.loss(problem, best.shortlist_max_regret)
        say(f"Your favourite of the {len(best.options)} loses at most {bound}.")
    if best.cut_short:
        # An optimiser that takes only weights may leave a gap however long it runs.
        cause = "Time ran out" if problem.space.can(Capability.STATES) else "The search was not complete"
        say(f"{cause}, so that bound may be loose and a better option may exist.", "yellow")
    output.explain_scale(problem)
    return best


def print_worst_case(interview: Interview) -> None:
    best, problem = interview.recommend(), interview.problem
    rows = [
        [called(problem, name), *(output.weight(problem, w) for w in (low, best.expected_weights[name], high))]
        for name, (low, high) in best.weight_ranges.items()
    ]
    print_table(["your weight for", "at least", "probably", "at most"], rows)
    if best.witness is None:
        say(f"No other option can be better, {_condition(best)}.")
        return
    stated = {said.about: said.value for said in interview.statements if said.kind == "favourite"}
    explain_witness(problem, best.witness, stated)


def _condition(best: Recommendation) -> str:
    if not best.mistakes:
        return "if every answer was right"
    return f"if at most {best.mistakes} of your answers {'was' if best.mistakes == 1 else 'were'} wrong"


def print_explanation(interview: Interview, why: Explanation) -> None:
    problem = interview.problem
    if why.rival is None:
        say("Nothing else is on offer.")
        return
    names = [output.mention(problem, option) for option in (why.option, why.rival)]
    own, other = names[0] or "the recommendation", names[1] or "the other"
    say(f"Why {own}, and not {other}", "bold")
    if why.verdict == "excluded":
        reasons = listing(parsing.in_labels(problem, reason) for reason in why.excluded_by) or 'the answer "none"'
        say(f"The other is not on offer, because of {reasons}. Type said to take that back.")
    rows = [
        [
            each.label,
            amount(each.value, each.unit),
            amount(each.rival_value, each.unit),
            _worth(problem, each.worth),
        ]
        for each in (*why.gains, *why.losses)
    ]
    if rows:
        print_table(["", "recommended", "the other", "so it probably"], rows)
    else:
        say("They are the same on every criterion.")
    if rows and why.verdict != "excluded":
        say(_verdict(interview, why))


def _worth(problem: Problem, worth: float) -> str:
    size = output.weight(problem, abs(worth))
    return "is the same" if size.rstrip("%") == "0" else f"{'gains' if worth > 0 else 'gives up'} {size}"


def _verdict(interview: Interview, why: Explanation) -> str:
    if why.verdict != "proven":
        lead = "It is likely, but not proven" if why.verdict == "likely" else "It is a close call"
        return f"{lead}: the chance that the recommended one suits you as well or better is {_chance(why.chance)}."
    if not why.answers:
        return "The other cannot be better for you, whatever you answer."
    numbers = [at for at, answer in enumerate(interview.answers, 1) if answer in why.answers]
    settle = f"answers {listing(numbers, 30)} settle" if len(numbers) > 1 else f"answer {numbers[0]} settles"
    return f"The other cannot be better for you, {_condition(interview.recommend())}: {settle} it."


def _chance(chance: float) -> str:
    """An estimate is never shown as a certainty."""
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def print_ranking(interview: Interview, size: int) -> None:
    ranking = interview.ranking(size)
    options, chances = [place.option for place in ranking], [_chance(place.chance) for place in ranking]
    output.print_list(interview.problem, options, chances)


REPLIES = {"tie": "about equally good", "none": "none of them", "skip": "skipped"}


def numbered_statements(interview: Interview) -> dict[str, Said]:
    """The answers first, so that each has the number of its question."""
    places = {answer.question.id: at for at, answer in enumerate(interview.answers)}
    statements = sorted(
        interview.statements, key=lambda said: places.get(said.about if said.kind == "answer" else "", len(places))
    )
    return {str(at): said for at, said in enumerate(statements, 1)}


def print_statements(interview: Interview) -> None:
    if not (statements := numbered_statements(interview)):
        say("You have said nothing yet.")
        return
    print_table(["", "what you said"], ([at, retold(interview, said)] for at, said in statements.items()), "left")
    say("To take one back, type take back and its number.", "dim")


def retold(interview: Interview, said: Said) -> str:
    problem = interview.problem
    if said.kind == "answer":
        answer = next((each for each in interview.answers if each.question.id == said.about), None)
        return _retold_answer(problem, answer) if answer else "an answer that no longer applies"
    if said.kind not in ("favourite", "enough"):
        lead = {"requirement": "a must", "wish": "nice to have", "assumption": "about the weights"}
        return f"{parsing.in_labels(problem, said.about)} ({lead.get(said.kind, said.kind)})"
    criterion = parsing.criterion_named(problem, said.about)
    title = called(problem, said.about)
    if said.value is None:
        return f"{title} does not matter"
    value = amount(said.value, said.unit or (criterion.unit if criterion else None))
    if said.kind == "enough":
        return f"{value} is enough for {title}"
    return f"your {'favourite' if isinstance(said.value, str) else 'ideal'} {title} is {value}"


def retold_step(step: Said) -> str:
    """Of a step that is not among the statements."""
    words = {
        "continuation": "going on",
        "no budget": "having no budget",
        "retraction": f"taking back that {step.value}",
    }
    return words.get(step.kind, f"{step.about} ({step.kind})")


def _retold_answer(problem: Problem, answer: Answer) -> str:
    options = answer.question.options
    summaries = output.summaries(problem, options)
    names = [output.mention(problem, each) or f"({text})" for each, text in zip(options, summaries, strict=True)]
    if isinstance(answer.choice, str):
        return f"{' or '.join(names)}: {REPLIES[answer.choice]}"
    return f"{names.pop(answer.choice)} over {' and '.join(names)}"
