"""regretopt decide"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from regretopt.cli import flags
from regretopt.cli.console import note, open_problem, plain, print_json, print_table, say
from regretopt.errors import InputError


def decide(
    file: flags.File,
    saved: Annotated[
        list[Path], Argument(metavar="INTERVIEW...", help="Saved interviews, each named after its member.")
    ],
    solver: flags.OwnSolver = None,
    time_limit: flags.TimeLimit = 10.0,
    json: flags.Json = False,
) -> None:
    """Join several people's interviews into the option whose greatest loss to any of them is least."""
    from regretopt.cli import wording
    from regretopt.committee import decision
    from regretopt.interview.interview import Interview

    paths = _by_name(saved)
    problem = open_problem(file, solver=solver)
    interviews = {name: Interview.load(path, problem) for name, path in paths.items()}
    for name, interview in interviews.items():
        for lapsed in interview.set_aside:
            note(f"note: {name}: {lapsed.message}")
    result = decision.decide(interviews, time_limit=time_limit)
    if json:
        print_json(result.to_dict())
        return
    wording.print_options(problem, [result.option])
    say(f"Nobody loses more than {wording.loss(problem, result.max_regret)} by this.")
    if result.status == "optimal":
        say("No option that all accept has a smaller worst case.")
    else:
        say(
            f"Another option may have a smaller worst case, but none below about {wording.loss(problem, result.lower)}."
        )
    rows = []
    for name, member in result.members.items():
        losses = (
            wording.loss(problem, each) for each in (member.expected_loss, member.probable_loss, member.max_regret)
        )
        favourite = wording.mention(problem, member.favourite) or wording.summaries(problem, [member.favourite])[0]
        rows.append([name, str(member.answers), *losses, favourite])
    print_table(["member", "answers", "expected loss", "probable", "worst", "would choose alone"], rows, "left")
    if result.best_guess != result.option:
        guess = wording.mention(problem, result.best_guess) or wording.summaries(problem, [result.best_guess])[0]
        expected = wording.loss(problem, result.best_guess_loss)
        say(plain(f"Probably better, but unproven: {guess}. Nobody is expected to lose more than {expected} by it."))
    for disagreement in result.disagreements:
        say(plain(disagreement.text))
    if result.ask_next is not None:
        say(plain(f"More answers from {result.ask_next} would help most."))
    say("Each loss is against that member's best of the options that all accept.", "dim")
    wording.explain_scale(problem)


def _by_name(saved: list[Path]) -> dict[str, Path]:
    """A member is called by their file's stem, or by its whole path where stems repeat."""
    stems, places = [path.stem for path in saved], [path.resolve() for path in saved]
    for path, place in zip(saved, places, strict=True):
        if places.count(place) > 1:
            raise InputError(f"{path} is given twice")
    return {path.stem if stems.count(path.stem) == 1 else str(path): path for path in saved}
