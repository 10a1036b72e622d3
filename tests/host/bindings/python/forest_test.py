"""The forest scorer's arrays, labels and refusals."""

import re
from pathlib import Path

import numpy as np
import pytest

import caper
import trees
from arrays import OnlyDlpack, noise
from caper.forest import Scorer

FIXTURES = Path(__file__).parents[2] / "libs/forest/fixtures"
ROWS = noise(50, 2)
VALUES = (ROWS > 0) @ np.array([1.0, 2.0])


def open_scorer(folder, model, **options):
    (folder / "model.onnx").write_bytes(model)
    return Scorer(folder / "model.onnx", **options)


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    return open_scorer(tmp_path_factory.mktemp("forest"), trees.regressor())


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        ROWS.astype(float),
        np.asfortranarray(ROWS),
        ROWS[::-1].copy()[::-1],
        OnlyDlpack(ROWS),
        ROWS.tolist(),
        np.sign(ROWS).astype(int),
        ROWS.astype(object),
        ROWS.astype(">f4"),
        np.frombuffer(b"." + ROWS.tobytes(), np.float32, offset=1).reshape(ROWS.shape),
        np.ma.masked_array(np.where(ROWS > 0, -1, ROWS), ROWS > 0),
    ],
)
def test_takes_any_layout_and_type(scorer, rows):
    assert scorer.predict(rows).tolist() == VALUES.tolist()


def test_writes_scores_in_place_and_reports(scorer):
    out = np.zeros((50, 1))
    before = scorer.statistics()
    scorer.score(ROWS, out=OnlyDlpack(out))
    assert (out[:, 0] == VALUES).all()
    assert (scorer.features, scorer.trees, scorer.classes) == (2, 2, None)
    assert 0 < scorer.last_report.cycles <= (scorer.statistics() - before).cycles
    assert scorer.last_report.nodes_visited >= 50 * 2
    assert scorer.score(ROWS[:0]).shape == (0, 1)


@pytest.mark.parametrize("labels", [[7, 8, 9], ["a", "b", "é"]])
def test_a_classifier_has_labels(tmp_path, labels):
    scorer = open_scorer(tmp_path, trees.classifier(labels))
    assert scorer.classes.tolist() == labels
    assert scorer.predict([[1, 0], [-1, 0]]).tolist() == [labels[2], labels[0]]
    assert scorer.score([[1, 0]]).tolist() == [[0, 0.25, 0.75]]


def test_lightgbm_rounds_integers_to_float32_but_not_doubles(tmp_path):
    text = (FIXTURES / "frame-lightgbm.txt").read_text()
    # Its first split is on the second feature, and adds 100.
    text = re.sub(r"\nthreshold=\S+", f"\nthreshold={2**24}.5", text, count=1)
    scorer = open_scorer(tmp_path, text.encode())
    rows = np.array([[0, 2**24 + 1, 0]])
    assert scorer.predict(rows) == pytest.approx([0], abs=1e-4)
    assert scorer.predict(rows.astype(float)) == pytest.approx([100], abs=1e-4)


def test_several_labels_are_each_predicted():
    scorer = Scorer(FIXTURES / "xgboost/labels.json")
    rows = np.loadtxt(FIXTURES / "rows.txt")
    chances = np.loadtxt(FIXTURES / "xgboost/expected/labels.json.txt", skiprows=1)[:, 1:3]
    assert scorer.predict(rows).tolist() == (chances > 0.5).tolist()


def test_rows_in_flight_hide_latency(tmp_path):
    def cycles(rows_in_flight):
        scorer = open_scorer(tmp_path, trees.regressor(), rows_in_flight=rows_in_flight)
        scorer.score(ROWS)
        return scorer.last_report.cycles

    assert cycles(64) < cycles(1)


@pytest.mark.parametrize(
    ("rows", "out", "words"),
    [
        (ROWS[0], None, r"must be \[rows, features\]"),
        (ROWS[:, :1], None, "features"),
        ([["a", "b"]], None, "can't be converted"),
        ([["1", "2"]], None, "can't be converted"),
        (ROWS * 1j, None, "can't be converted"),
        (np.zeros((1, 2), "datetime64[D]"), None, "can't be converted"),
        (ROWS, np.zeros((1, 50)), r"must be \(50, 1\)"),
        (ROWS, np.zeros((50, 1), np.float32), "must be float64"),
        (ROWS, np.zeros((50, 2))[:, :1], "row-major"),
        (ROWS, np.frombuffer(bytes(400)).reshape(50, 1), "read-only"),
        (ROWS, ROWS.view(np.float64), "overlaps"),
    ],
)
def test_bad_arrays(scorer, rows, out, words):
    with pytest.raises(caper.InputError, match=words):
        scorer.score(rows, out=out)


def test_bad_models(tmp_path):
    with pytest.raises(caper.ModelError, match="absent"):
        Scorer(tmp_path / "absent.json")
    with pytest.raises(caper.InputError, match="null byte"):
        Scorer(trees.regressor())
    with pytest.raises(caper.ModelError):
        open_scorer(tmp_path, trees.regressor()[:60])
