"""pandas frames, for the models that make_fixtures.py has trained on one."""

from pathlib import Path

import pandas
import pytest

import caper
from caper.forest import Scorer

FIXTURES = Path(__file__).parents[2] / "libs/forest/fixtures"
FRAME = pandas.DataFrame(
    {
        "town": pandas.Categorical(["Oslo", "Rome", None, "Bern"], ["Oslo", "Rome", "Bern"]),
        "floor area": pandas.array([1, 2, 2, 1], "Int64"),
        "zone": pandas.Categorical([7, 1 << 40, 7, 7]),
    }
)


@pytest.fixture(scope="module", params=["frame-lightgbm.txt", "frame-xgboost.json"])
def scorer(request):
    return Scorer(FIXTURES / request.param)


def test_categories_get_the_codes_of_training(scorer):
    assert scorer.predict(FRAME) == pytest.approx([11, 100, 101, 1], abs=1e-4)
    assert scorer.predict(FRAME[:0]).shape == (0,)
    assert scorer.feature_names[::2] == ["town", "zone"]


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (FRAME[["zone", "floor area", "town"]], "'zone' is column 0 .* was column 2"),
        (FRAME.astype({"zone": int}), "has 1 columns of the type 'category'"),
        (FRAME.assign(**{"floor area": "large"}), "'floor area' is not numbers"),
        (FRAME.assign(**{"floor area": "1"}), "'floor area' is not numbers"),
        (FRAME.assign(**{"floor area": pandas.Timestamp(2000, 1, 1)}), "is not numbers"),
    ],
)
def test_another_frame_is_refused(scorer, frame, words):
    with pytest.raises(caper.InputError, match=words):
        scorer.predict(frame)


@pytest.mark.parametrize(
    ("changes", "words", "as_missing"),
    [
        ({"town": pandas.Categorical(["Aarau"] * 4)}, "'Aarau', which the model was not", "town"),
        ({"town": pandas.Categorical([0, 1, 2, 1])}, "of int64, but .* of str", "town"),
        ({"zone": pandas.Categorical(["7"] * 4)}, "in training it had categories of int64", "zone"),
    ],
)
def test_xgboost_refuses_categories_that_lightgbm_takes_for_missing(changes, words, as_missing):
    with pytest.raises(caper.InputError, match=words):
        Scorer(FIXTURES / "frame-xgboost.json").predict(FRAME.assign(**changes))
    scorer = Scorer(FIXTURES / "frame-lightgbm.txt")
    missing = FRAME.assign(**{as_missing: pandas.Categorical([None] * 4)})
    assert (scorer.predict(FRAME.assign(**changes)) == scorer.predict(missing)).all()


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (FRAME.rename(columns={"floor area": "floor_area"}), "is 'floor_area', but was 'floor a"),
        (FRAME.astype({"floor area": "category", "zone": int}), "in training it was numbers"),
        (FRAME.assign(zone=pandas.Categorical([7.0] * 4)), "categories of float64"),
    ],
)
def test_xgboost_wants_the_names_and_types_of_training(frame, words):
    with pytest.raises(caper.InputError, match=words):
        Scorer(FIXTURES / "frame-xgboost.json").predict(frame)


def test_names_of_categories_need_not_be_ascii():
    towns = ["東京", "Köln", "Oslo"]
    frame = pandas.DataFrame({"town": pandas.Categorical(towns, towns)})
    assert Scorer(FIXTURES / "frame-utf8.json").predict(frame) == pytest.approx([3, 1, 2])


def test_lightgbm_has_categories_of_booleans(tmp_path):
    text = (FIXTURES / "frame-lightgbm.txt").read_text()
    (tmp_path / "model").write_text(text.replace("[-5, 7, 1099511627776]", "[false, true]"))
    frame = FRAME.assign(zone=pandas.Categorical([True, False, True, True]))
    assert Scorer(tmp_path / "model").predict(frame) == pytest.approx([11, 100, 101, 1], abs=1e-4)


def test_a_model_from_an_array_takes_only_numbers():
    scorer = Scorer(FIXTURES / "lightgbm/l2.txt")
    frame = pandas.DataFrame([[0.5, None, 2, 0, 70], [1, 2, -1, 0.5, 3]]).convert_dtypes()
    expected = scorer.predict([[0.5, float("nan"), 2, 0, 70], [1, 2, -1, 0.5, 3]])
    assert (scorer.predict(frame) == expected).all()
    with pytest.raises(caper.InputError, match="lists the categories of 0"):
        scorer.predict(frame.astype({4: "category"}))


def test_a_frame_for_pmml_is_read_by_name_and_may_hold_strings(tmp_path):
    (tmp_path / "model.pmml").write_text("""<PMML><DataDictionary>
        <DataField name="floor_area" dataType="double"/>
        <DataField name="town" dataType="string"><Value value="Bern"/><Value value="Oslo"/>
        <Value value="Rome"/></DataField></DataDictionary>
        <TreeModel functionName="regression" noTrueChildStrategy="returnLastPrediction">
        <MiningSchema><MiningField name="floor_area"/><MiningField name="town"/></MiningSchema>
        <Node score="0"><True/>
        <Node score="1"><SimplePredicate field="town" operator="equal" value="Oslo"/></Node>
        <Node score="2"><SimplePredicate field="floor_area" operator="equal" value="2"/></Node>
        </Node></TreeModel></PMML>""")
    model = Scorer(tmp_path / "model.pmml")
    for frame in FRAME, FRAME.astype({"town": object}):
        assert model.predict(frame).tolist() == [1, 2, 2, 0]
    with pytest.raises(caper.InputError, match="no prediction for row 0"):
        model.predict(FRAME.assign(town="Paris"))
    with pytest.raises(caper.InputError, match="no column 'town'"):
        model.predict(FRAME.drop(columns="town"))
