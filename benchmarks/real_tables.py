"""The first command on 30 tables of real models' predictions, with features, folds and ids left in.

Needs scikit-learn, LightGBM and XGBoost. The right loss is scikit-learn's `log_loss`.
"""

import math
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn import datasets
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from xgboost import XGBClassifier

MODELS = cycle(
    [
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1),
        XGBClassifier(n_estimators=20, n_jobs=1),
        GradientBoostingClassifier(n_estimators=10),
    ]
)


def binary_tables(x: pd.DataFrame, y: Any, p: Any) -> Iterator[pd.DataFrame]:
    yes, rows = p[:, 1], np.arange(len(y))
    scaled = pd.DataFrame(MinMaxScaler().fit_transform(x), columns=x.columns)
    yield x.assign(target=y, pred=yes)
    yield scaled.assign(fold=rows % 5, target=y, oof=yes)
    yield x.assign(id=1000 + rows, outcome=y, risk=yes, fold=rows % 5)
    yield pd.DataFrame({"id": rows, "label": y, **scaled, "lgbm": yes})
    yield x.assign(y_true=y, y_pred=(yes > 0.5) * 1, y_proba=yes)
    yield x.assign(diagnosis=np.where(y, "yes", "no"), p_no=p[:, 0], p_yes=yes, kfold=rows % 3)


def class_tables(x: pd.DataFrame, y: Any, p: Any, names: Any) -> Iterator[pd.DataFrame]:
    rows, named = np.arange(len(y)), dict(zip(names, p.T, strict=True))
    numbered = {f"proba_{index}": column for index, column in enumerate(p.T)}
    logits = {f"logit_{name}": np.log(column) + 1 for name, column in named.items()}
    yield x.assign(species=names[y], **named)
    yield x.assign(id=rows, fold=rows % 5, target=y, **numbered, pred=p.argmax(axis=1))
    yield pd.DataFrame({"id": rows, **logits, **x, "label": names[y]})
    yield x.assign(**numbered, kind=y, prediction=p.argmax(axis=1), confidence=p.max(axis=1))


def every_table() -> Iterator[tuple[pd.DataFrame, float]]:
    cancer, diabetes = (
        datasets.load_breast_cancer(as_frame=True),
        datasets.load_diabetes(as_frame=True),
    )
    wine, iris = datasets.load_wine(as_frame=True), datasets.load_iris(as_frame=True)
    digits = datasets.load_digits(as_frame=True)
    for x, labels in (
        (cancer.data, cancer.target),
        (diabetes.data, diabetes.target > 200),
        (wine.data, wine.target == 1),
    ):
        y = labels.to_numpy().astype(int)
        p = predicted(x, y)
        yield from ((table, log_loss(y, p)) for table in binary_tables(x, y, p))
    for data in (iris, wine, digits):
        y, names = data.target.to_numpy(), data.target_names.astype(str)
        p = predicted(data.data, y)
        yield from ((table, log_loss(y, p)) for table in class_tables(data.data, y, p, names))


def predicted(x: pd.DataFrame, y: Any) -> Any:
    p = cross_val_predict(next(MODELS), x.to_numpy(), y, cv=3, method="predict_proba").astype(float)
    return p / p.sum(axis=1, keepdims=True)


def outcome(path: str, expected: float) -> str:
    def run(*words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [sys.executable, "-m", "sce_cli", *words], capture_output=True, text=True
        )

    def is_right(result: subprocess.CompletedProcess[str]) -> bool:
        return not result.returncode and math.isclose(float(result.stdout), expected, rel_tol=1e-6)

    first = run("loss", path, "-q")
    if not first.returncode:
        return "right" if is_right(first) else "WRONG"
    for place, command in enumerate(re.findall(r"^ +sce (.*)$", first.stderr, re.MULTILINE)):
        if is_right(run(*shlex.split(command))):
            return "later offer" if place else "first offer"
    return "NO OFFER"


if __name__ == "__main__":
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for number, (table, loss) in enumerate(every_table()):
            table.to_csv(
                path := f"{sys.argv[1] if sys.argv[1:] else scratch}/{number}.csv", index=False
            )
            counts[found := outcome(path, loss)] += 1
            print(f"{number:2}  {found:11}  ..., {', '.join(table.columns[-4:])}")
    print(dict(counts))
