"""Surveys as analysts hold them, against statsmodels and published values."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from places import ROOT
from pytest import approx
from samples import catalog
from scipy.special import softmax

from regretopt import InputError, fit
from regretopt.io.tables.table import as_table
from regretopt.learning.fitting import hierarchy
from regretopt.learning.fitting.logit import fit_logit
from regretopt.learning.surveys.coding import read_survey
from regretopt.learning.surveys.layouts import Survey

FAULTS = ROOT / "tests" / "faults" / "surveys"
MODES = ["TRAIN", "BUS", "CAR"]


def read(table, features=("price", "time"), choice="choice", person=None, problem=None, **survey):
    return read_survey(as_table(table), Survey(choice, person=person, features=features, **survey), problem)


def logit(table, *arguments, **keywords):
    """Without the hierarchy, which takes far longer."""
    recorded = read(table, *arguments, **keywords)
    return dict(zip(recorded.names, fit_logit(recorded).coefficients, strict=True))


def trips(people=30, questions=5, modes=MODES, car_share=0.6):
    """A long table. People differ, so their choices are not independent."""
    rng, shape = np.random.default_rng(1), (people, questions, len(modes))
    price, time, seat = rng.uniform(1, 5, shape), rng.uniform(1, 5, shape), rng.integers(3, size=shape)
    av = np.ones(shape, int)
    av[..., -1] = rng.random(shape[:2]) < car_share
    utility = -price + rng.normal(-0.5, 0.8, (people, 1, 1)) * time + 0.5 * seat + rng.gumbel(size=shape)
    chosen = np.where(av, utility, -np.inf).argmax(axis=2)
    person, question, mode = np.indices(shape)
    columns = {"person": person, "question": person * questions + question, "alt": np.array(modes)[mode]}
    columns |= {"choice": (chosen[..., None] == mode) * 1, "price": price, "time": time, "av": av}
    columns |= {"seat": np.array(["bench", "chair", "sofa"])[seat], "w": 1 + person % 3}
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def widened(long, header="{option}_{name}"):
    wide = long[long.choice == 1][["person", "w", "alt"]].rename(columns={"alt": "choice"}).reset_index(drop=True)
    for option, rows in long.groupby("alt", sort=False):
        for name in ("price", "time", "seat", "av"):
            wide[header.format(option=option, name=name)] = rows[name].to_numpy()
    return wide


LONG = trips()
WIDE = widened(LONG)
NUMBERED = widened(LONG.assign(alt=LONG.alt.map({"TRAIN": 1, "BUS": 2, "CAR": 3})), "{name}{option}")
RIGHT = logit(LONG[LONG.av == 1].drop(columns="av"))


def test_pairs_against_statsmodels_logit_on_differences():
    table = trips(modes=MODES[:2], car_share=1)
    first, second = (table[at::2].reset_index() for at in (0, 1))
    model = sm.Logit(first.choice, first[["price", "time"]] - second[["price", "time"]])
    theirs = model.fit(disp=0, cov_type="cluster", cov_kwds={"groups": first.person, "use_correction": False})
    ours = fit_logit(read(table))
    assert (ours.errors_kind, ours.log_likelihood) == ("clustered", approx(theirs.llf))
    assert ours.covariance == approx(theirs.cov_params().to_numpy() * 30 / 29)
    assert ours.classical_errors == approx(model.fit(disp=0).bse.to_numpy())


@pytest.mark.parametrize("weights", [None, "w"])
def test_a_whole_model_against_statsmodels_poisson_with_an_effect_for_each_question(weights):
    rows = LONG[LONG.av == 1]
    design = [
        rows[["price", "time"]],
        pd.get_dummies(rows.seat)[["chair", "sofa"]],
        pd.get_dummies(rows.alt)[MODES[1:]],
    ]
    design = pd.concat([*design, pd.get_dummies(rows.question)], axis=1).to_numpy(float)
    # Each question's effect absorbs its total, so a count of w weighs the question by w.
    theirs = sm.Poisson(rows.choice * (rows.w if weights else 1), design).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": rows.person, "use_correction": False}
    )
    slopes, covariance = theirs.params.to_numpy()[:6], theirs.cov_params().to_numpy()[:6, :6] * 30 / 29
    for table in (LONG, WIDE):
        recorded = read(table, ["price", "time", "seat"], constants=True, weights=weights)
        ours = fit_logit(recorded)
        assert recorded.names[2:] == ["seat[chair]", "seat[sofa]", "constant[BUS]", "constant[CAR]"]
        assert (ours.coefficients, ours.covariance) == (approx(slopes), approx(covariance))
    ratios = theirs.t_test(np.eye(len(theirs.params))[1] - np.eye(len(theirs.params))[0] * slopes[1] / slopes[0])
    amounts, errors = ours.willingness_to_pay(0)
    assert (amounts[1], errors[1]) == approx((-slopes[1] / slopes[0], ratios.sd.item() * (30 / 29) ** 0.5 / -slopes[0]))


def test_swissmetro_is_biogemes(data):
    flags = {"options": ["TRAIN", "SM", "CAR"], "constants": True}
    found = fit_logit(read(data / "choices/swissmetro.csv", ["TT", "CO"], "CHOICE", "ID", **flags))
    assert found.log_likelihood == approx(-5331.252, abs=1e-3)
    assert found.coefficients[:2] * 100 == approx([-1.278, -1.084], abs=1e-3)


@pytest.mark.parametrize("header", ["{option}_{name}", "{name}_{option}", "{name}.{option}", "{option} {name}"])
def test_headers_either_way_round(header):
    wide = widened(LONG, header)
    assert logit(wide) == approx(RIGHT)
    counted = wide.assign(choice=wide.choice.map({"CAR": 1, "TRAIN": 2, "BUS": 3}))
    assert logit(counted, options=["car", "train", "bus"], available="AV") == approx(RIGHT)
    with pytest.raises(InputError, match="list them with --options"):
        logit(counted)


def test_headers_that_only_resemble_an_option():
    wide = widened(LONG, "{name}_{option}")
    assert logit(wide.assign(price_per_km_BUS=1, price_per_km_CAR=2)) == approx(RIGHT)
    assert logit(widened(LONG.replace({"TRAIN": "OWN_CAR"}), "{name}_{option}")) == approx(RIGHT)
    with pytest.raises(InputError, match="column price_limit may not be an option's"):
        logit(wide.assign(price_limit=3), ["price"])
    assert logit(wide.assign(price_limit=3), options=MODES) == approx(RIGHT)


def test_availability_is_read_or_asked_about():
    assert logit(FAULTS / "availability.csv", ["price"]) == approx({"price": -0.563}, abs=5e-4)
    assert logit(FAULTS / "availability.csv", ["price"], available="all") == approx({"price": -0.072}, abs=5e-4)
    assert logit(LONG.assign(price=LONG.price.astype(object).where(LONG.av == 1, "gone"))) == approx(RIGHT)
    assert logit(WIDE.drop(columns=["TRAIN_av", "BUS_av"])) == approx(RIGHT)
    for table in (LONG.rename(columns={"av": "da"}), WIDE.rename(columns={"CAR_av": "CAR_da"})):
        with pytest.raises(InputError, match="If those were not on offer, add --available da"):
            logit(table)
        assert logit(table, available="da") == approx(RIGHT)
    assert logit(LONG.assign(picked=LONG.choice)) == approx(RIGHT)


def test_none_of_these_however_it_is_written():
    table = trips(modes=["A", "B", "nothing"], car_share=1)
    declines = table.alt == "nothing"
    by_hand = table.assign(price=table.price * ~declines, time=table.time * ~declines, none=declines * 1)
    right = list(logit(by_hand, ["price", "time", "none"]).values())
    wide = widened(table).filter(regex="^(?!nothing)")
    for each, flags in [
        (table, {"none": "nothing"}),
        (table[~declines], {"none": "none"}),
        (wide, {"none": "nothing"}),
        (wide.assign(choice=wide.choice.map({"A": 1, "B": 2, "nothing": 0})), {"none": "0", "options": ["A", "B"]}),
        (wide.assign(choice=wide.choice.map({"A": 1, "B": 2, "nothing": 3})), {"none": "X", "options": "ABX"}),
    ]:
        assert list(logit(each, **flags).values()) == approx(right)
    recorded = read(table, (), problem=catalog({"price": [1, 5], "time": [5, 1]}), none="nothing")
    assert (len(recorded.chosen), recorded.offered[:, 2].any()) == (table[~declines].choice.sum(), False)


def test_codes_are_levels_when_said_to_be():
    coded = LONG.assign(seat=LONG.seat.map({"bench": 2, "chair": 10, "sofa": 30}))
    found = logit(coded, ["price"], categorical=["seat"])
    assert list(found) == ["price", "seat[10]", "seat[30]"]
    assert list(found.values()) == approx(list(logit(LONG, ["price", "seat"]).values()))


def test_a_code_is_one_level_whether_or_not_it_has_a_decimal_point(tmp_path):
    wide = widened(LONG.assign(seat=LONG.seat.map({"bench": 1, "chair": 2, "sofa": 3})))
    wide.assign(CAR_seat=wide.CAR_seat.where(wide.CAR_av == 1)).to_csv(tmp_path / "trips.csv", index=False)
    found = logit(tmp_path / "trips.csv", ["price"], categorical=["seat"])
    assert list(found) == ["price", "seat[2]", "seat[3]"]
    assert list(found.values()) == approx(list(logit(LONG, ["price", "seat"]).values()))


def test_a_feature_that_an_alternative_lacks_adds_nothing_to_it():
    has = LONG.alt != "CAR"
    by_hand = LONG.assign(time=LONG.time * has, **{seat: (LONG.seat == seat) * has * 1 for seat in ("chair", "sofa")})
    right = logit(by_hand, ["price", "time", "chair", "sofa"], constants=True)
    blank = LONG.assign(time=LONG.time.where(has), seat=LONG.seat.where(has))
    for table in (blank, widened(blank), WIDE.drop(columns=["CAR_time", "CAR_seat"])):
        found = logit(table, partial=["Time", "seat"], constants=True)
        assert list(found.values()) == approx(list(right.values()))
        with pytest.raises(InputError, match="--partial time"):
            logit(table)


def filled(long, **cells):
    """With these cells, and no column, for what was not on offer. Long, wide, and long with no names of options."""
    long = long.assign(**{name: long[name].astype(object).where(long.av == 1, cell) for name, cell in cells.items()})
    return long.drop(columns="av"), widened(long).filter(regex="(?<!_av)$"), long.drop(columns=["av", "alt"])


@pytest.mark.parametrize(
    ("cells", "placeholder"),
    [
        ({"price": 0, "time": 0}, "0"),
        ({"price": -1, "time": -1}, "-1"),
        ({"price": 999, "time": 999}, "999"),
        ({"price": 9999, "time": 0}, "price=9999"),
        ({"price": 1e6}, "price=1000000"),
        ({"price": 0}, "price=0"),
        ({"time": -99}, "time=-99"),
        ({"price": None, "time": None}, "price=blank"),
        ({"price": ".", "time": "."}, "price=blank"),
    ],
)
def test_placeholders_are_refused_until_they_are_settled(cells, placeholder):
    for table in filled(LONG, **cells):
        with pytest.raises(InputError, match=f"--placeholder {placeholder};"):
            logit(table)
        assert logit(table, placeholder=[placeholder]) == approx(RIGHT)
        if "blank" in placeholder:
            assert logit(table, placeholder=["blank"]) == approx(RIGHT)
        else:
            assert logit(table, placeholder=["none"]) == logit(table, available="all")


def test_one_row_of_zeros_is_noticed_and_so_are_many_among_real_zeros():
    once = LONG.assign(av=1 * (LONG.index != LONG.av.argmin()))
    counted_from_0 = LONG.assign(price=LONG.price // 2, time=(LONG.time // 2).where(LONG.price >= 2, 1))
    for long in (once, counted_from_0):
        for table in filled(long, price=0, time=0):
            with pytest.raises(InputError, match="numbers are all 0, and it was never chosen"):
                logit(table)


def test_an_opt_out_of_zeros_stays_and_hides_no_placeholder():
    long = trips(modes=["HOME", "BUS", "CAR"])
    long.loc[long.alt == "HOME", ["price", "time"]] = 0
    right = logit(long[long.av == 1].drop(columns="av"))
    assert logit(long[long.av == 1].drop(columns=["av", "alt"])) == logit(long, placeholder=["none"]) == approx(right)
    assert "add --none HOME" in read(long).notes[-1]
    with pytest.raises(InputError, match="add --none HOME"):
        read(long.round(), categorical=["price", "time"])
    *named, unnamed = filled(long, price=0, time=0)
    for table in named:
        with pytest.raises(InputError, match="add --placeholder 0;"):
            logit(table)
        assert logit(table, placeholder=["0"]) == approx(right)
    for placeholder in ([], ["0"]):
        with pytest.raises(InputError, match="--alternative"):
            logit(unnamed, placeholder=placeholder)


def test_a_code_for_a_missing_value_is_refused_although_the_option_was_chosen():
    with pytest.raises(InputError, match=r"column time, row .*: 999 is far from the other values"):
        logit(LONG.assign(time=LONG.time.mask(FIRST_CHOSEN, 999)), available="av")


@pytest.mark.parametrize("levels", [[-1, 0, 1], [0, 1, 2], [49, 79, 99], [499, 799, 999], [250, 500, 1000]])
def test_real_levels_that_look_like_codes(levels):
    """The worst is never chosen, and nor is the next very often."""
    rng = np.random.default_rng(0)
    ranks, time = rng.permuted(np.tile([0, 1, 2], (100, 1)), axis=1), rng.uniform(1, 2, (100, 3))
    chosen = (np.array([0, -3, -30])[ranks] - time + rng.gumbel(size=time.shape)).argmax(axis=1)
    for prices in (levels, levels[::-1]):
        columns = {f"price{at + 1}": np.array(prices)[ranks[:, at]] for at in range(3)}
        table = pd.DataFrame(columns | {f"time{at + 1}": time[:, at] for at in range(3)}).assign(choice=chosen + 1)
        assert read(table).offered.all()


def test_swissmetro_without_its_availability(data):
    table = pd.read_csv(data / "choices/swissmetro.csv").filter(regex="(?<!_AV)$")
    flags = {"options": ["TRAIN", "SM", "CAR"], "constants": True}
    with pytest.raises(InputError, match=r"column CAR_TT, rows .* add --placeholder 0;"):
        read(table, ["TT", "CO"], "CHOICE", **flags)
    found = fit_logit(read(table, ["TT", "CO"], "CHOICE", placeholder=["0"], **flags))
    assert read(table, ["TT"], "CHOICE", placeholder=["0"], **flags).offered[:, 0].all()  # no 99-minute train was taken
    assert found.log_likelihood == approx(-5331.252, abs=1e-3)


def test_a_survey_headed_like_the_export_is_still_a_survey():
    table = LONG[["person", "question", "alt", "choice", "price", "time", "av"]]
    alike = table.rename(columns={"alt": "option"})
    assert logit(alike) == approx(RIGHT)
    problem = catalog({"price": [1, 5], "time": [5, 1]}, {"price": {"prefer": "low"}, "time": {"prefer": "low"}})
    assert logit(alike, (), problem=problem) == approx({name: -4 * value for name, value in RIGHT.items()})
    with pytest.raises(InputError, match="could be the service's export"):
        logit(alike.assign(price=alike.price / 5, time=alike.time / 5), (), problem=problem)


def test_a_weight_counts_a_person_that_many_times():
    table = LONG.assign(w=LONG.w - 1)
    copies = pd.concat([table[table.w > n].assign(person=lambda t, n=n: t.person + 100 * n) for n in (0, 1)])
    weighted, copied = fit_logit(read(table, weights="w")), fit_logit(read(copies))
    assert (weighted.coefficients, weighted.log_likelihood) == (
        approx(copied.coefficients),
        approx(copied.log_likelihood),
    )


FIRST_CHOSEN = LONG.index == LONG.choice.argmax()


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        (FAULTS / "partial.csv", {"features": ["price", "seat"]}, "column seat3 is missing"),
        (FAULTS / "partial.csv", {"features": ["seat", "price"]}, "column seat3 is missing"),
        (WIDE.drop(columns="BUS_time"), {}, "column BUS_time is missing"),
        (WIDE.assign(BUS_time=None), {}, "column BUS_time, rows 2, .* the value is missing"),
        (WIDE.assign(BUS_av=0), {"available": "av"}, "column BUS_av, rows .* the chosen option is marked unavailable"),
        (WIDE.assign(BUS_av=2), {}, "availability is 1 or 0, not '2'"),
        (WIDE.rename(columns={"CAR_av": "av3"}), {}, "column av3 seems to say what was on offer"),
        (LONG.assign(av=1, sold_out=1 - LONG.av), {}, "swap its 1 and 0"),
        (LONG, {"available": "avv"}, "did you mean 'av'"),
        (
            LONG.assign(x=LONG.price - LONG.time),
            {"features": ["price", "time", "x"]},
            "x is collinear with price, time",
        ),
        (LONG, {"features": ["price", "w"]}, "w never differs within a question"),
        (LONG.assign(x=LONG.choice), {"features": ["price", "x"]}, "no choice goes against x, "),
        (LONG.assign(x=FIRST_CHOSEN * 1), {"features": ["price", "x"]}, "no choice goes against x, "),
        (LONG.assign(x=LONG.time + LONG.choice), {"features": ["price", "time", "x"]}, "against a mix of time, x"),
        (LONG.assign(price=LONG.price.astype(object).mask(FIRST_CHOSEN, "free")), {}, "column price, row .*'free'"),
        (LONG.assign(w=-1), {"weights": "w"}, "cannot be negative"),
        (LONG.assign(w=0), {"weights": "w"}, "every weight is 0"),
        (LONG.assign(w=LONG.w.mask(FIRST_CHOSEN)), {"weights": "w"}, "column w, row .* missing"),
        (LONG.assign(w=LONG.question), {"weights": "w"}, "a person has one weight"),
        (LONG.drop(columns="alt"), {"constants": True}, "--alternative"),
        (LONG, {"options": MODES[:2]}, "leaves out CAR"),
        (WIDE.assign(choice=WIDE.choice.mask(WIDE.index == 3, "neither TRAIN nor BUS")), {}, "row 5: .* both mean"),
        (NUMBERED.assign(choice=NUMBERED.choice.mask(WIDE.index == 3, -1)), {}, "row 5: '-1' names none"),
        (NUMBERED.assign(choice=NUMBERED.choice - 1), {}, "if the choice counts from 0"),
        (LONG, {"none": "nothing"}, "no alternative has that name. They are TRAIN, BUS, CAR"),
        (LONG.assign(question=LONG.question % 5).rename(columns={"person": "id"}), {}, "add --person"),
        (LONG.assign(seat=LONG.seat.mask(FIRST_CHOSEN, ".")), {"features": ["seat"]}, "the value is missing"),
        (LONG.assign(time=LONG.time.mask(FIRST_CHOSEN)), {"partial": ["time"]}, "the value is missing"),
        (WIDE, {"options": ["BUS", "bus"]}, "two or more different names"),
    ],
)
def test_one_clear_error(table, flags, message):
    with pytest.raises(InputError, match=message):
        logit(table, **flags)


def test_weights_and_availability_reach_the_population():
    """Those who like `a` weigh nine times as much as those who do not. What is not on offer has most of it."""
    rng = np.random.default_rng(0)
    person, question, option = (each.ravel() for each in np.indices((60, 8, 3)))
    a = np.where(option == 2, 9, rng.normal(size=len(person)))
    utility = (np.where(person % 2, 1.5, -1.5) * a + rng.gumbel(size=len(a))).reshape(-1, 3)
    choice = option == utility[:, :2].argmax(axis=1).repeat(3)
    columns = {"person": person, "question": question, "choice": choice * 1, "a": a, "av": (option < 2) * 1}
    fitted = fit(pd.DataFrame(columns).assign(w=1 + 8 * (person % 2)), features=["a"], weights="w")
    assert fitted.to_dict()["population"]["mean"]["a"] == approx(0.9 * 1.5 - 0.1 * 1.5, abs=0.45)
    truth = 0.9 * softmax([1.5, 0])[0] + 0.1 * softmax([-1.5, 0])[0]
    assert fitted.predict([[1], [0]])[0] == approx(truth, abs=0.07)


def test_context_is_not_clear_on_the_word_of_a_few_heavy_people(monkeypatch):
    """Six people hold nearly all the weight, and any column would seem to explain how they differ."""
    monkeypatch.setattr(hierarchy, "SWEEPS", 150)
    table = trips(people=120, questions=6, car_share=1)
    table = table.assign(w=np.where(table.person < 6, 1000, 1), shoe=np.random.default_rng(0).random(120)[table.person])
    fitted = fit(table, features=["price", "time"], context=["shoe"], weights="w")
    assert not fitted.to_dict()["context"]["shoe"]["clear"]


def test_the_command(run, tmp_path):
    filled(LONG, price=-1, time=-1)[1].drop(columns="CAR_time").to_csv(tmp_path / "trips.csv", index=False)
    flags = ["--features", "price,time", "--options", "CAR,BUS,TRAIN", "--placeholder", "-1", "--partial", "time"]
    summary = json.loads(run("fit", "trips.csv", *flags, "--constants", "--weights", "w", "--json").stdout)
    right = logit(LONG.assign(time=LONG.time * (LONG.alt != "CAR")), options=MODES[::-1], constants=True, weights="w")
    assert (summary["coefficients"], summary["standard_errors_kind"]) == (approx(right), "clustered")
    assert summary["willingness_to_pay"]["time"]["amount"] == approx(-right["time"] / right["price"])
    assert fit_logit(read(LONG.assign(price=-LONG.price))).willingness_to_pay(0) is None
