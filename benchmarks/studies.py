"""Experimental design on the data of Zhou and Yu. Name parts to run only those: paper, ours."""

import sys

from common import DATA

from regretopt.bench.studies import compare_methods

SEEDS, FAR = 20, 0.03
PUBLISHED = {
    "ID": (0.416, 0.319, 0.397),
    "ID-LP": (0.409, 0.306, 0.390),
    "I-ID-LP": (0.408, 0.297, 0.387),
    "minEIG": (0.498, 0.427, 0.565),
    "medEIG": (0.461, 0.331, 0.435),
    "PreEntropy": (0.557, 0.366, 0.634),
    "MinMaxPro": (0.611, 0.366, 0.705),
    "LaplaceInfer": (0.462, 0.327, 0.411),
    "Random": (0.459, 0.329, 0.425),
    "MaxMean": (0.468, 0.404, 0.510),
    "MaxVar": (0.560, 0.340, 0.624),
    "MaxMean+Var": (0.468, 0.336, 0.501),
    "MaxMean-Var": (0.512, 0.803, 0.562),
}
SETTINGS = [str(DATA / "investors" / f"{name}.npz") for name in "ABC"]


def cell(scores, scoring):
    nll, risk, rationality = (scores[f"{scoring}_{key}"] for key in ("nll", "risk_mse", "rationality_mse"))
    return f"{nll['mean']:.3f} ± {nll['sd']:.3f}; {risk['mean']:.2f}, {rationality['mean']:.2f}"


def paper():
    for method, published in PUBLISHED.items():
        scores = [compare_methods(source, [method], SEEDS, scoring="paper")["methods"][method] for source in SETTINGS]
        cells = [
            f"{cell(ours, 'paper')} | {theirs:.3f}{' †' * (abs(ours['paper_nll']['mean'] - theirs) > FAR)}"
            for ours, theirs in zip(scores, published, strict=True)
        ]
        print(f"| {method} | {' | '.join(cells)} |", flush=True)


def ours():
    for method, personal in (
        ("default", False),
        ("default", True),
        ("default-random", False),
        ("default-linear", False),
    ):
        results = [
            compare_methods(source, [method], SEEDS // 2, personal=personal) for source in (*SETTINGS, "non-linear")
        ]
        slowest = max(run["seconds"] for result in results for run in result["runs"])
        for scoring in ("own", "paper"):
            cells = " | ".join(cell(result["methods"][method], scoring) for result in results)
            print(f"| {method}{', personal' * personal}, {scoring} | {cells} | {slowest:.1f} s |", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("paper", "ours"):
        globals()[part]()
