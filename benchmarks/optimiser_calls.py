"""How often a user's optimiser is called for a load, a front and an interview, and what the interviews lose.

python benchmarks/optimiser_calls.py
"""

import numpy as np

import regretopt

FRONTS, PEOPLE = [(2, 2), (20, 2), (2000, 2), (40, 3), (30, 5)], 3


def counted(plans):
    """Load the rows as an optimiser's options. Returns the problem, and the list in which calls are recorded."""
    names, calls = [f"f{at}" for at in range(plans.shape[1])], []

    def optimise(weights):
        calls.append(weights)
        return dict(zip(names, plans[(plans @ [weights[name] for name in names]).argmax()].tolist(), strict=True))

    return regretopt.load(optimise=optimise, criteria={name: {"prefer": "low"} for name in names}), calls


def interviewed(plans, weights):
    """Return the calls, the questions, the loss and the bound of one interview, with its load."""
    problem, calls = counted(plans)
    interview = regretopt.Interview(problem)

    def total(option):
        return weights @ [option.attributes[f"f{at}"] for at in range(len(weights))]

    while question := interview.ask():
        interview.tell(question, int(np.argmin([total(option) for option in question.options])))
    advice = interview.recommend()
    return len(calls), len(interview.answers), total(advice.option) - (plans @ weights).min(), advice.max_regret


def main():
    for count, criteria in FRONTS:
        rng = np.random.default_rng(0)
        drawn = np.abs(rng.normal(size=(count, criteria)))
        plans = 2 - drawn / np.linalg.norm(drawn, axis=1)[:, None]  # on a sphere, so that each is best for someone
        people = rng.dirichlet(np.ones(criteria), PEOPLE)
        calls, questions, loss, bound = np.mean([interviewed(plans, weights) for weights in people], axis=0)
        line = f"{count} options, {criteria} criteria: {calls:.0f} calls for {questions:.1f} questions"
        line += f", loss {loss:.4f}, bound {bound:.3f}"
        if hasattr(regretopt, "front"):
            problem, made = counted(plans)
            line += f"; a front of {len(regretopt.front(problem).options)} in {len(made)} calls"
        print(line)


if __name__ == "__main__":
    main()
