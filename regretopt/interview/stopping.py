"""The rules that end an interview, each with its name."""

from regretopt.interview.recommendation import PROOF_SLACK, Advice

FEWEST_QUESTIONS, MOST_QUESTIONS, MOST_QUESTIONS_FOR_PROOF = 5, 20, 100

STOP_REASONS = {
    "confident": "More questions are unlikely to find anything better.",
    "proven": "No other option can be better.",
    "tolerance": "The worst case is within the tolerance.",
    "max_questions": "That was the last question.",
    "exhausted": "No new question is left to ask.",
    "no_options": "No option is left.",
}


def stop_reason(advice: Advice, out_of_questions: bool = False) -> str | None:
    knowledge = advice.knowledge
    if knowledge.space.is_empty():
        return "no_options"
    tolerance, most = knowledge.tolerance, knowledge.settings.max_questions
    # By default a proof does not end the interview while it rests on answers, any of which may be a slip.
    if tolerance is not None or out_of_questions or not knowledge.cuts:
        if advice.choice.upper <= PROOF_SLACK:
            return "proven"
        if tolerance is not None and advice.choice.upper <= tolerance + PROOF_SLACK:
            return "tolerance"
    if tolerance is None and len(knowledge.cuts) >= FEWEST_QUESTIONS and advice.is_confident:
        return "confident"
    if most is None:
        most = MOST_QUESTIONS if tolerance is None else MOST_QUESTIONS_FOR_PROOF
    if len(knowledge.history.answers) - knowledge.history.answers_before_going_on >= most:
        return "max_questions"
    return "exhausted" if out_of_questions else None
