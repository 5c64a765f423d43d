"""Keeps to the criteria that a buyer would weigh."""

import numpy as np
from scipy.stats import spearmanr

from regretopt.io.drafts.draft import Guess
from regretopt.io.drafts.vocabulary import CONCERNS, SPARE, UNKNOWN, USUAL, concern_of

MOST_CRITERIA, ENOUGH_CRITERIA = 9, 5
ALIKE, ALIKE_ON_A_TOPIC, ROWS_TO_TELL = 0.97, 0.85, 20
"""Rank correlations from which two columns say the same, and the rows that it takes to see one."""


def select(guesses: list[Guess]) -> list[Guess]:
    """In a table with more than there is room for, each topic counts once and unknown columns only fill up."""
    columns = {guess.topic: guess for guess in guesses if guess.topic and "pattern" not in guess.column}
    for guess in guesses:
        if "pattern" in guess.column and guess.topic in columns:
            guess.passed_over = f"it tells much the same as {columns[guess.topic].name}"
    hopeful = sorted((g for g in guesses if g.rank < SPARE and not g.passed_over), key=_precedence)
    is_crowded = len(hopeful) > MOST_CRITERIA
    if is_crowded and any(guess.topic == "luggage" for guess in hopeful):
        # Weight matters in what a buyer carries, and hardly in what carries the buyer.
        hopeful = [guess for guess in hopeful if guess.topic != "weight"]
    chosen: list[Guess] = []
    for guess in hopeful:
        rivals = [other for other in hopeful if other.topic == guess.topic] if guess.topic and is_crowded else [guess]
        leader = min(rivals, key=_standing)
        twin = leader if leader is not guess else next((other for other in chosen if _are_alike(guess, other)), None)
        if twin:
            guess.passed_over = f"it tells much the same as {twin.name}"
        elif len(chosen) < (ENOUGH_CRITERIA if is_crowded and guess.rank == UNKNOWN else MOST_CRITERIA):
            chosen.append(guess)
    return chosen or guesses[:1]


def _precedence(guess: Guess) -> tuple[int, bool]:
    """A type or a colour yields to a measure of its rank, since it takes more questions to learn."""
    return guess.rank, guess.values is None and guess.rank == USUAL


def _standing(guess: Guess) -> tuple[int, bool, int]:
    concern = concern_of(guess.name)
    return guess.rank, "missing" in guess.keys, CONCERNS.index(concern) if concern else 0


def _are_alike(guess: Guess, other: Guess) -> bool:
    """Columns that pull opposite ways are a trade-off, however closely they go together."""
    if guess.values is None or other.values is None or other.is_price:
        return False
    both = ~np.isnan(guess.values + other.values)
    first, second = guess.values[both], other.values[both]
    if both.sum() < ROWS_TO_TELL or not np.ptp(first) or not np.ptp(second):
        return False
    agreement = float(spearmanr(first, second).statistic)
    if (guess.keys.get("prefer") == "low") != (other.keys.get("prefer") == "low"):
        agreement = -agreement
    if guess.topic and other.topic:
        return guess.topic == other.topic and agreement > ALIKE_ON_A_TOPIC
    return agreement > ALIKE
