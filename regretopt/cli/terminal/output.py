"""Prints an interview's recommendation, reasons, ranking, statements and repairs, in the page's wording."""

from rich.text import Text

from regretopt.cli import output
from regretopt.cli.console import plain, print_table, say
from regretopt.cli.output import explain_witness
from regretopt.errors import listing
from regretopt.explain import phrases
from regretopt.explain.claims import Claim
from regretopt.explain.comparison import title_of
from regretopt.explain.labels import format_value, name_label, value_label
from regretopt.explain.messages import message
from regretopt.interview.interview import Interview
from regretopt.interview.log.history import Said
from regretopt.interview.log.questions import Answer
from regretopt.interview.making_sure import Round
from regretopt.interview.repair import Change, Remedies
from regretopt.interview.results.explanation import Explanation
from regretopt.interview.results.recommendation import Recommendation
from regretopt.model.rules import syntax
from regretopt.problem import Problem
from regretopt.spaces.base import Capability

BAR_WIDTH = 24
REPLY_KEYS = {"tie": "saidTie", "none": "saidNone", "skip": "saidSkip"}


def wished_names(interview: Interview) -> list[str]:
    """Lists the attributes that wishes mention. They are shown too, since they may be all that tells options apart."""
    return [name for said in interview.statements if said.kind == "wish" for name in syntax.names_in(said.about)]


def print_progress(interview: Interview) -> None:
    """Prints the best option so far, with its probable loss and its max regret."""
    best, problem = interview.recommend(), interview.problem
    title = title_of(problem, best.option)
    lead = message("bestSoFar") + (f": {title}." if title else ".")
    say(f"{lead} {_probable_loss(problem, best)} {_guarantee(problem, best)}", "dim")


def round_in_words(problem: Problem, offer: Round, best: Recommendation) -> str:
    now, goal = (phrases.loss(problem, each) for each in (best.max_regret, offer.tolerance))
    return message("sureOffer", count=offer.max_questions, size=offer.k, now=now, loss=goal)


def print_bound_bar(interview: Interview, is_asking: bool) -> None:
    """Prints how far the max regret has come towards the tolerance, if there is one, and how many questions remain."""
    if (progress := interview.progress) is None:
        return
    if is_asking:
        number = progress.answers + 1  # a question that the person asked for is shown even beyond the limit
        say(message("sureCount", number=number, most=max(number, progress.most_answers)), "cyan")
    now, goal = (phrases.loss(interview.problem, each) for each in (progress.max_regret, progress.tolerance))
    bar = ("#" * int(BAR_WIDTH * progress.share)).ljust(BAR_WIDTH, "-")
    say(f"{message('sureNow', loss=now)} [{bar}] {message('sureGoal', loss=goal)}", "cyan")


def print_recommendation(interview: Interview, shortlist: int) -> Recommendation:
    best, problem = interview.recommend(shortlist), interview.problem
    say("Recommended" + (", best first" if len(best.options) > 1 else ""), "bold")
    output.print_options(problem, best.options, also=wished_names(interview))
    say(("About the first: " if len(best.options) > 1 else "") + _probable_loss(problem, best))
    say(_guarantee(problem, best))
    if len(best.options) > 1:
        bound = phrases.loss(problem, best.shortlist_max_regret)
        say(f"Your favourite of the {len(best.options)} loses at most {bound}.")
    if best.cut_short:
        # An optimiser that takes only weights may leave a gap however long it runs.
        cause = "Time ran out" if problem.space.can(Capability.STATES) else "The search was not complete"
        say(f"{cause}, so that bound may be loose and a better option may exist.", "yellow")
    output.explain_scale(problem)
    return best


def print_worst_case(interview: Interview) -> None:
    """Prints the range of each weight, and the preferences that attain the max regret."""
    best, problem = interview.recommend(), interview.problem
    rows = [
        [name_label(problem, name), *(phrases.weight(problem, w) for w in (low, best.expected_weights[name], high))]
        for name, (low, high) in best.weight_ranges.items()
    ]
    print_table(["your weight for", "at least", "probably", "at most"], rows)
    if interview.margin and interview.answers:
        margin = f"{100 * interview.margin:g}%" if problem.scale.relative else f"{interview.margin:g}"
        say(message("sureMargin", margin=margin))
    if best.witness is None:
        say(message("proven", condition=_assumption(best)))
        return
    stated = {said.about: said.value for said in interview.statements if said.kind == "favourite"}
    explain_witness(problem, best.witness, stated)


def _probable_loss(problem: Problem, best: Recommendation) -> str:
    loss = phrases.loss(problem, best.probable_loss)
    if loss.rstrip("%") == "0":
        return message("expectedBest")
    sentences = [message("expected", loss=loss)]
    if best.probable_loss_money:
        sentences.append(message("expectedMoney", money=phrases.money(problem, best.probable_loss_money)))
    return " ".join(sentences)


def _guarantee(problem: Problem, best: Recommendation) -> str:
    values = {"loss": phrases.loss(problem, best.max_regret), "condition": _assumption(best)}
    if best.max_regret_money:
        return message("guaranteeMoney", money=phrases.money(problem, best.max_regret_money), **values)
    return message("guarantee", **values)


def _assumption(best: Recommendation) -> str:
    """States the assumption about the answers under which the max regret holds."""
    return message("someMistakes", count=best.mistakes) if best.mistakes else message("noMistakes")


def print_explanation(interview: Interview, why: Explanation) -> None:
    problem = interview.problem
    if why.rival is None:
        say("Nothing else is on offer.")
        return
    best = phrases.mention(problem, why.option) or "the recommendation"
    say(message("whyTitle", name=phrases.mention(problem, why.rival) or "the other"), "bold")
    say(_verdict(interview, why, best))
    rows = [
        [
            each.label,
            format_value(each.value, each.unit),
            format_value(each.rival_value, each.unit),
            _worth(problem, each.worth),
        ]
        for each in (*why.gains, *why.losses)
    ]
    if rows:
        print_table(["", "recommended", "the other", "so it probably"], rows)
    else:
        say("They are the same on every criterion.")


def _worth(problem: Problem, worth: float) -> str:
    size = phrases.weight(problem, abs(worth))
    return "is the same" if size.rstrip("%") == "0" else f"{'gains' if worth > 0 else 'gives up'} {size}"


def _verdict(interview: Interview, why: Explanation, best: str) -> str:
    """Says whether the rival is excluded, proven no better than `best`, or only probably so."""
    problem = interview.problem
    if why.verdict == "excluded":
        rules = listing(phrases.rule_in_words(problem, rule) for rule in why.excluded_by)
        return (
            f"{message('whyExcluded', rules=rules) if rules else message('whyRuledOut')} Type said to take that back."
        )
    if why.verdict != "proven":
        lead = message("whyLikely" if why.verdict == "likely" else "whyDoubtful", best=best)
        chance = phrases.chance_in_words(why.chance)
        return f"{lead} The chance that the recommended one suits you as well or better is {chance}."
    if not why.answers:
        return message("whyDominated", best=best)
    answers = [
        message("whyAnswer", number=number, what=_answer_in_words(problem, answer).replace("\n", "\n    "))
        for number, answer in enumerate(interview.answers, 1)
        if answer in why.answers
    ]
    lead = message("whyProven", best=best, condition=_assumption(interview.recommend()))
    return "\n  ".join([lead, *answers])


def print_ranking(interview: Interview, size: int) -> None:
    ranking = interview.ranking(size)
    options, chances = [place.option for place in ranking], [phrases.chance_in_words(place.chance) for place in ranking]
    output.print_list(interview.problem, options, chances)


def print_chances(interview: Interview, name: str) -> None:
    """Prints the values of a variable that are on offer, the likeliest first."""
    ranked = sorted(interview.chances(name).items(), key=lambda each: -each[1])
    display = interview.problem.instance.display
    rows = [
        [value_label(display, name, value) or format_value(value), phrases.chance_in_words(chance)]
        for value, chance in ranked
        if chance
    ]
    print_table([name_label(interview.problem, name), "chance"], rows)


def numbered_statements(interview: Interview) -> dict[str, Said]:
    """Numbers the statements with the answers first, so that each answer has the number of its question."""
    places = {answer.question.id: at for at, answer in enumerate(interview.answers)}
    statements = sorted(
        interview.statements, key=lambda said: places.get(said.about if said.kind == "answer" else "", len(places))
    )
    return {str(at): said for at, said in enumerate(statements, 1)}


def print_statements(interview: Interview) -> None:
    if not (statements := numbered_statements(interview)):
        say(message("saidNothing"))
        return
    in_conflict = {answer.question.id for answer in interview.conflict}
    rows: list[list[str | Text]] = []
    for number, said in statements.items():
        words = Text(plain(statement_in_words(interview, said), keep_lines=said.kind == "answer"))
        if said.kind == "answer" and said.about in in_conflict:
            words.append(f"\n({message('conflictMark')})", "yellow")
        rows.append([number, words])
    print_table(["", "what you said"], rows, "left")
    say("To take one back, type take back and its number.", "dim")


def statement_in_words(interview: Interview, said: Said) -> str:
    problem = interview.problem
    if said.kind == "answer":
        answer = next((each for each in interview.answers if each.question.id == said.about), None)
        return _answer_in_words(problem, answer) if answer else "an answer that no longer applies"
    return phrases.preference_in_words(problem, said.kind, said.about, said.value, said.unit)


def undone_in_words(step: Said) -> str:
    """Describes the undoing of a step that is not listed among the statements, such as a critique."""
    if step.kind == "retraction":
        return message("undidRetraction")
    words = {"continuation": "going on", "no budget": "having no budget"}
    return message("undid", what=words.get(step.kind, f"{step.about} ({step.kind})"))


def _answer_in_words(problem: Problem, answer: Answer) -> str:
    options = answer.question.options
    summaries = phrases.summaries(problem, options, parts=len(options) == 2)  # more would bury the answer
    names = [phrases.mention(problem, each) or f"({text})" for each, text in zip(options, summaries, strict=True)]
    if isinstance(answer.choice, str):
        return message(REPLY_KEYS[answer.choice], names=" and ".join(names))
    if answer.ranking is None and answer.worst is None:
        return message("saidChose", name=names.pop(answer.choice), others=" and ".join(names))
    top, bottom = answer.ranking or (answer.choice,), () if answer.worst is None else (answer.worst,)
    places = [(_place_in_words(place, len(names)), names[at]) for place, at in enumerate(top, 1)]
    if rest := [name for at, name in enumerate(names) if at not in (*top, *bottom)]:
        places.append((message("placeBetween" if bottom else "placeRest"), " and ".join(rest)))
    places += [(message("placeWorst"), names[at]) for at in bottom]
    return "\n".join(plain(message("saidPlace", place=place, names=named)) for place, named in places)


def _place_in_words(place: int, size: int) -> str:
    return message("placeBest" if place == 1 else "placeWorst" if place == size else "placeNumber", number=place)


def answer_as_typed(answer: Answer) -> str:
    """Returns what a person would type to give this answer."""
    if isinstance(answer.choice, str):
        return answer.choice
    if answer.worst is not None:
        return f"best {answer.choice + 1} worst {answer.worst + 1}"
    return " ".join(str(at + 1) for at in answer.ranking or (answer.choice,))


def repairs_in_words(interview: Interview, found: Remedies) -> str:
    """Says why a requirement is infeasible, followed by a line for each change that would allow it."""
    what = _claim_in_words(interview, found.wanted)
    if found.in_the_way:
        choices = (message("buildQuoted", what=_claim_in_words(interview, claim)) for claim in found.in_the_way)
        reason = message("buildClash", what=what, choices=" and ".join(choices))
    else:
        reason = message("buildNoTime" if found.cut_short else "buildNever", what=what)
    ways = [" and ".join(_change_in_words(interview, change) for change in way) for way in found.ways]
    if found.nearest:
        ways.append(message("buildSettle", what=_claim_in_words(interview, found.nearest)))
    return "\n  ".join([f"{reason} {message('buildWays')}", *ways]) if ways else reason


def _change_in_words(interview: Interview, change: Change) -> str:
    old, new = change.give_up, change.instead
    if new is None:
        return message("buildGiveUp", what=_claim_in_words(interview, old))
    limits = {"from": format_value(old.value, old.unit), "to": format_value(new.value, new.unit)}
    return message("buildRaise" if old.kind == "at_most" else "buildLower", name=old.label, **limits)


def _claim_in_words(interview: Interview, claim: Claim) -> str:
    if claim.kind == "ruled_out":
        questions = [answer.question.id for answer in interview.answers]
        return message("buildRuledOut", number=questions.index(claim.about) + 1)
    if claim.kind not in ("with", "without"):
        return phrases.rule_in_words(interview.problem, claim.about)
    part = claim.label or claim.group or ""
    if claim.label and claim.group:
        part = message("buildPartOf", group=claim.group, part=claim.label)
    return part if claim.kind == "with" else message("buildWithout", part=part)
