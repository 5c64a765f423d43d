"""What organisers and invited people receive. None of it holds an interview's id."""

from dataclasses import dataclass

from regretopt.committee.agenda import ClashError
from regretopt.committee.decision import Decision
from regretopt.explain.comparison import Line, compare_options
from regretopt.results import Status
from regretopt.service.refusals import Refusal
from regretopt.service.storefront import Storefront
from regretopt.service.views import OptionView, option_views


@dataclass
class InvitationView:
    problem: str
    title: str


@dataclass
class SeatView:
    seat: str
    """Names the member in the route that removes them."""
    name: str
    answers: int
    statements: int
    """Whatever else they have said, such as requirements and wishes."""


@dataclass
class CommitteeView(InvitationView):
    id: str
    """The organiser's secret."""
    invitation: str
    """For the members."""
    members: list[SeatView]


@dataclass
class MemberView:
    name: str
    expected_loss: float
    probable_loss: float
    max_regret: float
    mistakes: int
    favourite: OptionView


@dataclass
class DisagreementView:
    criterion: str
    label: str
    shares: dict[str, float]
    favourites: dict[str, float | str]


@dataclass
class DecisionView:
    option: OptionView
    options: list[OptionView]
    """That one, and then the best guess if it is another."""
    lines: list[Line]
    best_guess_loss: float
    max_regret: float
    lower: float
    status: Status
    members: list[MemberView]
    disagreements: list[DisagreementView]
    ask_next: str | None


def decision_view(front: Storefront, decision: Decision) -> DecisionView:
    problem, chosen = front.displayed, list(map(front.option, dict.fromkeys([decision.option, decision.best_guess])))
    favourites = option_views(problem, [front.option(member.favourite) for member in decision.members.values()])
    return DecisionView(
        (options := option_views(problem, chosen))[0],
        options,
        compare_options(problem, chosen, whole=True),
        decision.best_guess_loss,
        decision.max_regret,
        decision.lower,
        decision.status,
        [
            MemberView(name, member.expected_loss, member.probable_loss, member.max_regret, member.mistakes, favourite)
            for (name, member), favourite in zip(decision.members.items(), favourites, strict=True)
        ],
        [
            DisagreementView(d.criterion, front.titles[d.criterion], d.shares, d.favourites)
            for d in decision.disagreements
        ],
        decision.ask_next,
    )


def clash_refusal(error: ClashError) -> Refusal:
    clash = [{"member": name, "kind": said.kind, "about": said.about} for name, said in error.clash]
    return Refusal(409, str(error), "clash", clash=clash, minimal=error.minimal)
