"""Adds PMML files from three exporters to the fixtures, with their libraries' predictions.

    python make_pmml_fixtures.py [FOLDER]

It needs what make_fixtures.py does, and sklearn2pmml with Java, nyoka and snapml.
"""

import re
import sys
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import nyoka
import pandas
import snapml
import xgboost
from make_fixtures import FixtureWriter
from sklearn import ensemble, pipeline, preprocessing
from sklearn2pmml import sklearn2pmml

COLUMNS = ["x1", "x2", "x3", "x4", "x5"]
SMALL: dict[str, Any] = {"n_estimators": 2, "max_depth": 3, "random_state": 0}


def write(writer: FixtureWriter, name: str, model: Any, y: Any, *, missing: bool = False) -> None:
    exporter = name.split("-")[0]
    x, rows = (part if missing else np.nan_to_num(part) for part in (writer.x, writer.rows))
    if "xgboost" in name:
        x, rows = (pandas.DataFrame(part, columns=COLUMNS) for part in (x, rows))
    model.fit(x, y)
    path = writer.folder / f"pmml/{name}.pmml"
    if exporter == "snap":
        model.export_model(str(path))
    elif exporter == "nyoka":
        export = nyoka.xgboost_to_pmml if "xgboost" in name else nyoka.skl_to_pmml
        export(pipeline.Pipeline([("model", model)]), COLUMNS, "y", str(path))
    else:
        if name == "jpmml-forest":
            model.pmml_options_ = {"allow_missing": True}
        sklearn2pmml(model, str(path))
    path.write_text(re.sub(r"(?m)^\s+", "", path.read_text()))
    if y.dtype.kind == "f":
        writer.expect(f"pmml/{name}.pmml", model.predict(rows))
    else:
        labels = np.unique(y).tolist()
        writer.expect(
            f"pmml/{name}.pmml", model.predict_proba(rows), None, labels, model.predict(rows)
        )


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "fixtures"
    (folder / "pmml/expected").mkdir(parents=True, exist_ok=True)
    writer = FixtureWriter(folder, 2, 32)
    # PMML loses LightGBM's way for a missing value in a column that had none in training.
    writer.x[::7, 1] = np.nan
    real, binary, three = writer.real, writer.binary, writer.three
    names = np.array(["low", "middle", "high"])[three]
    scaled = pipeline.make_pipeline(
        preprocessing.StandardScaler(), ensemble.GradientBoostingRegressor(**SMALL)
    )
    poisson = xgboost.XGBRegressor(objective="count:poisson", **SMALL)
    write(writer, "jpmml-forest", ensemble.RandomForestClassifier(**SMALL), names, missing=True)
    write(writer, "jpmml-scaled", scaled, real)
    write(writer, "jpmml-xgboost", poisson, writer.positive, missing=True)
    write(
        writer, "jpmml-lightgbm", lightgbm.LGBMClassifier(verbose=-1, **SMALL), three, missing=True
    )
    write(writer, "nyoka-boosted", ensemble.GradientBoostingClassifier(**SMALL), binary)
    write(writer, "nyoka-xgboost", xgboost.XGBClassifier(base_score=0.5, **SMALL), binary)
    write(writer, "snap-forest", snapml.RandomForestClassifier(**SMALL), binary)


if __name__ == "__main__":
    main()
