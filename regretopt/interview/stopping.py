"""The rules that end an interview, each with its name."""

from regretopt.interview.recommendation import Advice

PROOF_SLACK = 2e-8
"""Rounding that a proof of "no regret" is allowed, in inner units."""

MOST_QUESTIONS, MOST_QUESTIONS_FOR_PROOF = 20, 100

STOP_REASONS = {
    "proven": "No other option can be better.",
    "tolerance": "The worst case is within the tolerance.",
    "max_questions": "That was the last question.",
    "exhausted": "No new question is left to ask.",
    "no_options": "No option is left.",
}


def stop_reason(advice: Advice) -> str | None:
    knowledge = advice.knowledge
    if knowledge.space.is_empty():
        return "no_options"
    asked, tolerance = len(knowledge.history.answers), knowledge.tolerance
    if advice.choice.upper <= (tolerance or 0) + PROOF_SLACK:
        return "proven" if advice.choice.upper <= PROOF_SLACK else "tolerance"
    most = knowledge.settings.max_questions
    if most is None:
        most = MOST_QUESTIONS if tolerance is None else MOST_QUESTIONS_FOR_PROOF
    return "max_questions" if asked >= most else None
