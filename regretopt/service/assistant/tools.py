"""The assistant's tools. Each turns a call into the service's commands, and its docstring is what the model reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from pydantic import Field

from regretopt.errors import InfeasibleError, InputError, listing, one_of, unknown
from regretopt.model.names import resolve
from regretopt.service.assistant import replies
from regretopt.service.assistant.replies import PAGE, Build, Group, Interview, Option, Problem, Problems
from regretopt.service.commands import changes, queries
from regretopt.service.commands.base import MOST_OPTIONS, MOST_RULES, GetState, SearchText, StateCommand, Text, Value
from regretopt.service.commands.configurator import BrowseParts, BuildView, GetBuild, PickPart
from regretopt.service.core import Service
from regretopt.service.errors import ApiError, as_api_error
from regretopt.service.responses import ProblemView, State

MOST_ALTERNATIVES, PRODUCTS, LONGEST_SEARCH = 4, 10, 100
FOUND_GROUPS, FOUND_PARTS = 8, 6
"""How many groups a search for parts shows, and how many parts of each."""
NEXT_PARTS = 20
RECOMMENDED, RIVAL, ALTERNATIVE = "recommended", "rival", "alternative"

InterviewId = Annotated[Text, Field(description="The `interview` that start_interview returned.")]
Offset = Annotated[int, Field(ge=0, description="How many to skip, to get the next page.")]
Rules = Annotated[list[Text], Field(max_length=MOST_RULES)]


class Tools:
    """The tools, on one service. They keep no state, so the page or another process may change an interview too."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def describe_problems(
        self,
        problem: Annotated[Text | None, Field(description="Leave out to list the problems.")] = None,
        attribute: Annotated[Text | None, Field(description="Lists this attribute's values, 50 at a time.")] = None,
        offset: Offset = 0,
    ) -> Problems:
        """Lists the problems (what can be chosen here), or describes one: its criteria and attributes, with the
        names, units and values that rules use. Call this first. A configurator's parts are in browse_parts.
        """
        views = list(self._service.descriptions.values())
        if problem is None and attribute is None and len(views) > 1:
            return Problems(problems=list(map(Problem.of, views)))
        view = views[0] if problem is None and len(views) == 1 else self._problem(problem or "")
        if attribute is None:
            return Problems(problems=[Problem.in_detail(view)])
        name = resolve("attribute with listed values", _name(view, attribute), view.attributes)
        return Problems(problems=[Problem.of(view, attributes=[replies.attribute_of(view, name, offset, PAGE)])])

    async def start_interview(
        self,
        problem: Annotated[Text, Field(description="A `name` from describe_problems.")],
        requirements: Annotated[Rules, Field(description="Rules, written as for the tool `require`.")] = [],  # noqa: B006
        options_per_question: changes.QuestionSize = 2,
        mistakes: Annotated[
            int, Field(ge=0, le=changes.MOST_MISTAKES, description="How many wrong answers the bound allows for.")
        ] = 0,
    ) -> Interview:
        """Starts an interview for one person and one decision, and returns its id and first question.
        Searching and configuring need one too. To resume an interview, use get_interview.
        """
        view = self._problem(problem)
        start = changes.Start(problem=view.name, require=[*requirements], k=options_per_question, mistakes=mistakes)
        with _naming_valid_values(view, " ".join(requirements)):
            return Interview.of(view, await self._service.start(start))

    async def get_interview(self, interview: InterviewId) -> Interview:
        """Returns the open question and what the person has said. Use it to resume an interview, also one from the
        shop's web page (its id follows # in the address), or to fetch the question after pick_part.
        """
        return await self._run(interview, GetState())

    async def require(
        self,
        interview: InterviewId,
        rule: Text,
        instead_of: Annotated[Text | None, Field(description="A requirement in `said` that it replaces.")] = None,
    ) -> Interview:
        """Adds a hard requirement: options that break it are never offered. Use it only for a must, and
        state_preference for what is nice to have. Examples of rules: `price <= 900`, `brand in ['A', 'B']`,
        `name contains 'pro'`, `wifi and not (colour == 'red' or mass > 1.5 kg)`. Use each `name` (not
        `label`) from describe_problems or browse_parts, in backticks if it has spaces. A new limit or value for a
        name replaces the old one. If no option would be left, nothing changes and the error says what could give way.
        """
        _, view = await self._state(interview)
        command = changes.Require(rule=rule, replace=instead_of is None, instead_of=instead_of)
        with _naming_valid_values(view, rule):
            return await self._run(interview, command)

    async def state_preference(
        self,
        interview: InterviewId,
        kind: Literal["wish", "budget", "favourite", "ideal", "enough", "ignore", "importance"],
        about: Annotated[Text, Field(description="A rule for wish, a relation for importance, else a criterion.")],
        value: Value | None = None,
    ) -> Interview:
        """Passes on what the person said outright. The bound takes it as true, so do not guess. The kinds are:
        wish: `about` is a rule, written as for `require`, that is nice to have. Answers show how much it is worth.
        budget, favourite, ideal: answers one of the `openers` with `value`. Skip an opener that they have no view on.
        enough: doing better than `value` on this criterion is worth nothing to them.
        ignore: this criterion does not matter at all.
        importance: `about` relates criteria's weights, as in `price >= 2 * mass`. A weight is the worth of going
        from a criterion's worst value to its best, so use this only if the person has compared those ranges.
        """
        _, view = await self._state(interview)
        command: StateCommand
        if kind in ("wish", "importance", "ignore"):
            if value is not None:
                raise InputError(f"{kind} takes no value; a wish is a whole rule in `about`, such as colour == 'red'")
        elif value is None:  # the service would take it to mean that the person does not mind
            raise InputError(f"{kind} needs a value; to take one back, use undo")
        match kind:
            case "wish":
                command = changes.Wish(rule=about)
            case "importance":
                command = changes.Assume(relation=about)
            case "ignore":
                command = changes.Ignore(name=_name(view, about))
            case "enough":
                assert value is not None
                command = changes.Enough(name=_name(view, about), value=value)
            case _:
                names = [opener.name for opener in view.openers if opener.kind == kind]
                if not names:
                    raise InputError(f"this problem has no opener of the kind {kind}; use a wish or a requirement")
                command = changes.SettleOpener(name=resolve(f"{kind} opener", _name(view, about), names), value=value)
        with _naming_valid_values(view, about):
            return await self._run(interview, command)

    async def answer_question(
        self,
        interview: InterviewId,
        question: Annotated[Text, Field(description="The `id` of the question in the latest reply.")],
        preferred: Annotated[
            list[Text | int],
            Field(max_length=MOST_OPTIONS, description="Option ids: the best alone, or a ranking with the best first."),
        ] = [],  # noqa: B006
        worst: Annotated[Text | int | None, Field(description="The worst option's id, beside one preferred.")] = None,
        no_choice: Annotated[
            Literal["tie", "none", "skip"] | None,
            Field(description="tie: about equally good. none: never offer these again. skip: they cannot say."),
        ] = None,
    ) -> Interview:
        """Records the person's own answer to the open question, and returns the next one. Give either `preferred` or
        `no_choice`. Never answer for them: the bound is only as true as the answers. Every other change replaces the
        open question, so answer the latest. To change an earlier answer, undo it.
        """
        if bool(preferred) == (no_choice is not None) or (worst is not None and len(preferred) != 1):
            raise InputError("give either preferred (with worst only beside a single id), or no_choice")
        state, view = await self._state(interview)
        if state.question is None or state.question.id != question:
            now = f"the open one is {state.question.id}: see get_interview" if state.question else "none is open"
            raise InputError(f"question {question!r} is not open, so nothing was recorded; {now}")
        ids = replies.question_ids(view, state.question)

        def index(id: str | int) -> int:
            if str(id) not in ids:  # with no suggestion, since a similar id is another option
                raise InputError(f"question {question} has no option {id!r}; its options are {listing(ids)}")
            return ids.index(str(id))

        order = list(map(index, preferred))
        if worst is not None:
            answer = changes.Answer(question=question, best=order[0], worst=index(worst))
        else:
            answer = changes.Answer(question=question, choice=no_choice or (order if len(order) > 1 else order[0]))
        return await self._run(interview, answer)

    async def request_question(
        self,
        interview: InterviewId,
        kind: Literal["more", "less", "consider", "make_sure"],
        option: Annotated[Text | int | None, Field(description="The `id` of an option in any reply.")] = None,
        name: Annotated[Text | None, Field(description="For more and less: a number that the option shows.")] = None,
    ) -> Interview:
        """Gets a question that the person asked for. The kinds are:
        more, less: "like `option`, but with more (or less) of `name`", such as cheaper or lighter. If they then
        choose the similar option, its value becomes a requirement, which `said` shows.
        consider: the question includes `option`, such as a product from search_products.
        make_sure: goes on with a few sets of four options to rank, which lower the proven bound fastest.
        """
        state, view = await self._state(interview)
        if kind == "make_sure":
            return await self._run(interview, changes.MakeSure())
        if option is None or (name is None) != (kind == "consider"):
            raise InputError("more and less need option and name, and consider needs only option")
        id = await self._service_id(view, state, str(option))
        if kind == "consider":
            return await self._run(interview, changes.Consider(option=id))
        return await self._run(interview, changes.Critique(option=id, name=_name(view, name or ""), direction=kind))

    async def search_products(
        self,
        interview: InterviewId,
        words: Annotated[SearchText, Field(description="Each must occur in a product's title or values.")],
        offset: Offset = 0,
    ) -> replies.Products:
        """Finds a catalog's products by name, ten at a time, including those that the person has ruled out
        (`on_offer` is false). The order says nothing about what suits them. For a configurator, use browse_parts.
        """
        _, view = await self._state(interview)
        if view.is_model:
            raise InputError("only a catalog has products to search; for a configurator, use browse_parts")
        search = queries.Search(q=words, size=PRODUCTS, offset=offset, excluded=True)
        found = await self._service.execute(interview, search)
        units, products = {each.name: each.unit for each in view.criteria}, []
        for match in found.matches:
            option = match.option
            values = {name: replies.with_unit(value, units.get(name)) for name, value in option.attributes.items()}
            products.append(Option(id=option.id, title=option.title, values=values, on_offer=match.on_offer))
        return replies.Products(total=found.total, products=products)

    async def browse_parts(
        self,
        interview: InterviewId,
        group: Annotated[Text | None, Field(description="Lists this group's parts.")] = None,
        words: Annotated[SearchText, Field(description="Finds parts whose label, family or group has each.")] = "",
        offset: Offset = 0,
    ) -> Build:
        """Shows a configurator's present build, which is always valid and complete: its price and what it has of
        each group of parts. With `group` or `words`, it lists parts with the `name` and `value` to pick them by
        (true unless shown). A part's `price` is what it adds; `possible` is false if it clashes. Where the shop has
        past orders, `next_choice` is the group to ask about next, since it settles the most, and `usual` marks what
        similar customers usually take. No sales figures are available, so quote none.
        """
        await self._configurator(interview)
        if group is not None:
            query = BrowseParts(
                group=await self._group_name(interview, group), q=words, part_offset=offset, part_size=PAGE
            )
        elif words:
            query = BrowseParts(q=words, offset=offset, size=FOUND_GROUPS, part_size=FOUND_PARTS)
        else:
            query = BrowseParts(offset=offset, part_size=0)
        found = await self._service.execute(interview, query)
        groups = [Group.of(each, query.part_offset) for each in found.groups]
        build = await self._build(interview, found, with_next_choice=group is None and not words and not offset)
        build.groups, build.more_groups = groups, max(0, found.total - query.offset - len(groups))
        return build

    async def pick_part(
        self,
        interview: InterviewId,
        name: Annotated[Text, Field(description="The part's `name` in browse_parts.")],
        value: Annotated[Value, Field(description="Its `value`. False leaves a yes-or-no part out.")] = True,
        give_up: Annotated[Rules, Field(description="From one of the `ways` in this pick's error.")] = [],  # noqa: B006
        instead: Annotated[Rules, Field(description="From the same way.")] = [],  # noqa: B006
    ) -> Build:
        """Requires a part in a configurator, in place of any earlier pick among its alternatives. The rest of the
        build adapts, so tell the person what `also_changed`. If the part clashes, nothing changes and the error lists
        `ways` to allow it: let the person choose one, then repeat the call with its `give_up` and `instead`.
        """
        await self._configurator(interview)
        pick = PickPart(name=name, value=value, give_up=give_up, instead=instead)
        try:
            after = await self._service.execute(interview, pick)
        except ApiError as error:
            if error.code == "invalid":
                words = (value if isinstance(value, str) else name)[:LONGEST_SEARCH]
                if groups := (await self.browse_parts(interview, words=words)).groups:
                    error.members["valid"] = [each.model_dump() for each in groups]
            raise
        build = await self._build(interview, await self._service.execute(interview, BrowseParts(size=1, part_size=0)))
        build.also_changed = list(map(replies.Change.of, after.changed.groups)) if after.changed else []
        return build

    async def undo(
        self,
        interview: InterviewId,
        about: Annotated[Text | None, Field(description="An `about` in `said`, or an answered question's id.")] = None,
        kind: Annotated[Text | None, Field(description="Its `kind`, if two statements have that `about`.")] = None,
    ) -> Interview:
        """Takes back the last step, whatever it was. With `about`, it takes back that requirement, pick, wish or
        answer, and keeps the rest.
        """
        if about is None:
            if kind is not None:
                raise InputError("kind needs about; to take back the last step, give neither")
            return await self._run(interview, changes.Undo())
        state, _ = await self._state(interview)
        kinds = [said.kind for said in state.statements if said.about == about]
        if not kinds:
            raise unknown("statement", about, [said.about for said in state.statements])
        if kind is None and len(kinds) > 1:
            raise InputError(f"give the kind too: {listing(kinds)}")
        return await self._run(interview, changes.Retract(kind=one_of("kind", kind or kinds[0], kinds), about=about))

    async def get_recommendation(
        self,
        interview: InterviewId,
        rival: Annotated[
            Text | int | None, Field(description="An option's `id` from any reply, to answer 'why not that one?'")
        ] = None,
        alternatives: Annotated[int, Field(ge=0, le=MOST_ALTERNATIVES, description="How many runners-up.")] = 0,
    ) -> replies.Recommendation:
        """Returns the best option so far, at any point of the interview, with its reasons and two figures for what
        the person may lose against their true best. `proven` is a worst case that holds on the stated conditions.
        `estimated` is usually far smaller, and is no guarantee. Keep them apart, and follow `how_to_report`.
        In a configurator, the option is the build that browse_parts shows.
        """
        state, view = await self._state(interview)
        best = await self._service.execute(interview, GetBuild())
        (option,) = replies.options_of([best.option], [RECOMMENDED if view.is_model else best.option.id], best.lines)
        reply = replies.Recommendation(option=option, how_to_report=replies.how_to_report(view, state, best))
        reply.wishes_met = {wish.rule: wish.met[0] for wish in best.wishes}
        if view.criteria:
            reply.proven, reply.estimated = replies.losses_of(view, best, state.margin)
        if not view.criteria or replies.is_only_likeliest(state, best):
            return reply  # the service's reasons and runners-up would be those of another build
        rival_id = None if rival is None else await self._service_id(view, state, str(rival))
        found = await self._service.execute(interview, queries.Explain(rival=rival_id))
        shown_id = found.rival.id if found.rival and not view.is_model else RIVAL if rival is None else str(rival)
        reply.reasons = replies.Reasons.of(found, shown_id)
        if alternatives:
            ranking = await self._service.execute(interview, queries.Rank(size=1 + MOST_ALTERNATIVES))
            for at, place in enumerate(ranking.places[1 : 1 + alternatives], 1):
                values = replies.values_of([line for line in ranking.lines if line.values[at] != line.values[0]], at)
                id = f"{ALTERNATIVE}{at}" if view.is_model else place.option.id
                reply.alternatives.append(Option(id=id, title=place.option.title, values=values))
        return reply

    def _problem(self, name: str) -> ProblemView:
        return self._service.describe(resolve("problem", name, self._service.descriptions))

    async def _state(self, interview: str) -> tuple[State, ProblemView]:
        state = await self._service.execute(interview, GetState())
        return state, self._service.describe(state.problem)

    async def _configurator(self, interview: str) -> tuple[State, ProblemView]:
        state, view = await self._state(interview)
        if not view.has_parts:
            raise InputError("only a configurator has parts; use require, or search_products in a catalog")
        return state, view

    async def _run(self, interview: str, command: StateCommand) -> Interview:
        state = await self._service.execute(interview, command)
        return Interview.of(self._service.describe(state.problem), state)

    async def _build(self, interview: str, found: BuildView, with_next_choice: bool = True) -> Build:
        price = replies.with_unit(found.price.value, found.price.unit) if found.price else None
        build = Build(price=price, rest_follows=replies.FOLLOWS[found.follows], said=[c.about for c in found.choices])
        if found.next_group and with_next_choice:
            query = BrowseParts(group=found.next_group.name, part_size=NEXT_PARTS)
            build.next_choice = Group.of((await self._service.execute(interview, query)).groups[0])
        return build

    async def _group_name(self, interview: str, group: str) -> str:
        """Returns the name of the group with this name or label."""
        names: dict[str, str] = {}
        labels: dict[str, str] = {}
        while groups := (await self._service.execute(interview, BrowseParts(offset=len(names), part_size=0))).groups:
            names |= {each.name: each.name for each in groups}
            labels |= {each.label: each.name for each in groups}
            if group in names:
                return group
        return (labels | names)[resolve("group", group, labels | names)]

    async def _service_id(self, problem: ProblemView, state: State, id: str) -> str:
        """Returns the service's id of an option. Replies call a model's options by where they were shown."""
        if not problem.is_model:
            return id
        execute = self._service.execute
        questions = [said.question for said in await execute(state.id, queries.ListStatements())]
        ids = {RECOMMENDED: (await execute(state.id, GetBuild())).option.id}
        for question in filter(None, [state.question, *questions]):
            ids |= zip(replies.question_ids(problem, question), (each.id for each in question.options), strict=True)
        if id == RIVAL and (rival := (await execute(state.id, queries.Explain())).rival):
            return rival.id
        if id.startswith(ALTERNATIVE):
            places = (await execute(state.id, queries.Rank(size=1 + MOST_ALTERNATIVES))).places
            ids |= {f"{ALTERNATIVE}{at}": place.option.id for at, place in enumerate(places[1:], 1)}
        if id not in ids:
            raise InputError(f"there is no option {id!r} now; there are {listing(ids)}")
        return ids[id]


def _name(problem: ProblemView, text: str) -> str:
    """Returns the name of the criterion or attribute with this label, or else the text itself."""
    labels = {label: name for name, label in problem.labels.items() if name in problem.attributes}
    labels |= {each.label: each.name for each in problem.criteria}
    is_name = text in problem.attributes or any(each.name == text for each in problem.criteria)
    return text if is_name else labels.get(text, text)


@contextmanager
def _naming_valid_values(problem: ProblemView, text: str) -> Iterator[None]:
    """Adds to an error the names, ranges and values of whatever the assistant's text mentions."""
    try:
        yield
    except (ApiError, InfeasibleError, InputError) as failure:
        error = as_api_error(failure)
        if error.code in ("invalid", "no_option") and (valid := replies.mentioned_in(problem, text)):
            error.members["valid"] = [each.model_dump() for each in valid]
        raise error from None
