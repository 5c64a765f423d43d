"""The rules that end an interview, each with its name."""

from regretopt.interview.recommendation import PROOF_SLACK, Advice
from regretopt.interview.statements.answers import Reply

FEWEST_QUESTIONS, MOST_QUESTIONS, MOST_QUESTIONS_FOR_PROOF = 5, 20, 100

STOP_REASONS = {
    "confident": "More questions are unlikely to find anything better.",
    "proven": "No other option can be better.",
    "tolerance": "The worst case is within the tolerance.",
    "max_questions": "That was the last question.",
    "exhausted": "No new question is left to ask.",
    "no_options": "No option is left.",
}


def stop_reason(advice: Advice) -> str | None:
    step = advice.step
    if not step.has_options:
        return "no_options"
    tolerance, most, cuts = step.tolerance, step.settings.max_questions, step.belief.cuts
    # By default a proof does not end the interview while it rests on answers, any of which may be a slip.
    if tolerance is not None or advice.out_of_questions or not cuts:
        if advice.choice.upper <= PROOF_SLACK:
            return "proven"
        if tolerance is not None and advice.choice.upper <= tolerance + PROOF_SLACK:
            return "tolerance"
    if tolerance is None and len(cuts) >= FEWEST_QUESTIONS and advice.is_confident:
        return "confident"
    if most is None:
        most = MOST_QUESTIONS if tolerance is None else MOST_QUESTIONS_FOR_PROOF
    if len(step.history.all(Reply)) - step.history.answers_before_going_on >= most:
        return "max_questions"
    return "exhausted" if advice.out_of_questions else None
