"""Goes through a draft's guesses with its author."""

from collections.abc import Callable, Sequence

from regretopt.io.drafts.draft import Draft, Guess

Choose = Callable[[str, Sequence[str]], str]
"""Asks a question, and gives one of the answers. The first is the default."""


def review(draft: Draft, choose: Choose) -> None:
    if choose("Go through the guesses?", ["no", "yes"]) == "no":
        return
    spare = list(draft.spare)
    for guess in list(draft.chosen):
        answers = ["keep", *_changes(guess), *(["drop"] if len(draft.chosen) > 1 else [])]
        answer = choose(f"{guess.name}: {guess.meaning}.", answers)
        if answer == "drop":
            draft.chosen.remove(guess)
            draft.spare.append(guess)
            guess.passed_over = "dropped in review"
        else:
            _change(guess, answer)
    if spare and choose(f"Go through the {len(spare)} left out?", ["no", "yes"]) == "yes":
        for guess in spare:
            answer = choose(f"{guess.name}: {guess.meaning}.", ["skip", "add", *_changes(guess)])
            if answer != "skip":
                _change(guess, answer)
                guess.passed_over = ""
                draft.spare.remove(guess)
                draft.chosen.append(guess)


def _changes(guess: Guess) -> list[str]:
    if "order" in guess.keys:
        return ["reverse"]
    if guess.is_price or guess.keys["prefer"] == "any":
        return []
    # Nothing is the worst for everyone where each has an ideal.
    directions = ["high", "low", *([] if guess.keys.get("missing") == "worst" else ["ideal"])]
    return [direction for direction in directions if direction != guess.keys["prefer"]]


def _change(guess: Guess, answer: str) -> None:
    if answer == "reverse" and guess.values is not None:
        guess.keys["order"], guess.values = guess.keys["order"][::-1], -guess.values
    elif answer in ("high", "low", "ideal"):
        guess.keys["prefer"] = answer
        guess.doubts = [doubt for doubt in guess.doubts if not doubt.startswith(f"{guess.name}: ")]
