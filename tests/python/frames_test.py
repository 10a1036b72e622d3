"""pandas frames, for the models that make_fixtures.py has trained on one."""

from pathlib import Path

import pytest

import caper
from caper.forest import Scorer

pandas = pytest.importorskip("pandas")
FIXTURES = Path(__file__).parents[1] / "forest" / "fixtures"
FRAME = pandas.DataFrame(
    {
        "town": pandas.Categorical(["Oslo", "Rome", None, "Aarau"], ["Oslo", "Aarau", "Rome"]),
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
    ],
)
def test_another_frame_is_refused(scorer, frame, words):
    with pytest.raises(caper.InputError, match=words):
        scorer.predict(frame)


def test_a_model_from_an_array_takes_only_numbers():
    scorer = Scorer(FIXTURES / "lightgbm-l2.txt")
    frame = pandas.DataFrame([[0.5, None, 2, 0, 70], [1, 2, -1, 0.5, 3]]).convert_dtypes()
    expected = scorer.predict([[0.5, float("nan"), 2, 0, 70], [1, 2, -1, 0.5, 3]])
    assert (scorer.predict(frame) == expected).all()
    with pytest.raises(caper.InputError, match="lists the categories of 0"):
        scorer.predict(frame.astype({4: "category"}))
