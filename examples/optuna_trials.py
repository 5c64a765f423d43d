"""Choose among the trials of an Optuna study with two objectives.

Run this file to watch a simulated engineer, or answer yourself: regretopt ask examples/optuna_trials.py:build
"""

import optuna

import regretopt


def train(trial):
    """Return an error in % and a latency in ms, from invented formulas in place of a training run."""
    layers, width = trial.suggest_int("layers", 1, 8), trial.suggest_int("width", 16, 512, log=True)
    return 2 + 60 / (layers * width**0.5), 1 + layers * width / 100


def run_study():
    study = optuna.create_study(directions=["minimize", "minimize"], sampler=optuna.samplers.RandomSampler(seed=0))
    study.optimize(train, n_trials=40)
    return study


def problem_of(study):
    trials = study.trials_dataframe(attrs=("number", "value", "params", "state"))
    trials = trials[trials.state == "COMPLETE"].rename(columns={"values_0": "error", "values_1": "latency"})
    criteria = {"error": {"prefer": "low"}, "latency": {"prefer": "low"}}
    return regretopt.load(trials, catalog={"id": "number"}, criteria=criteria, name="Trials")


def build():
    return problem_of(run_study())


def main():
    study = run_study()
    interview = regretopt.Interview(problem_of(study), shape="straight", tolerance=0)
    while question := interview.ask():
        # The simulated engineer would wait 4 ms longer for one point less of error.
        costs = [4 * option.attributes["error"] + option.attributes["latency"] for option in question.options]
        interview.tell(question, costs.index(min(costs)))
    trial = study.trials[int(interview.recommend().option.id)]
    print(f"Trial {trial.number}: {trial.params}")
    return study, trial


if __name__ == "__main__":
    main()
