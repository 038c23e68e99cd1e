"""A table handed to libraries that plot and model. Plotly and statsmodels are tried if present."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import seaborn
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import ijby as dt
from ijby import DataTable, f, let


@pytest.fixture
def table():
    size = dt.factor(["small", "large"] * 6, ["small", "large"])
    table = DataTable(x=range(12), gaps=[1, None, 3] * 4, size=size)
    return table[:, let(height=1.0 + 2 * f.x + 3 * (f.size == "large"))]


def test_matplotlib_looks_columns_up(table):
    (line,) = Figure().subplots().plot("x", "gaps", data=table)

    np.testing.assert_array_equal(line.get_xydata()[:3], [[0, 1], [1, np.nan], [2, 3]])


def test_seaborn_keeps_the_order_of_levels(table):
    axes = seaborn.barplot(table, x="size", y="x", errorbar=None, ax=Figure().subplots())

    assert [label.get_text() for label in axes.get_xticklabels()] == ["small", "large"]
    assert [bar.get_height() for bar in axes.patches] == [5, 6]


def test_scikit_learn_knows_the_names(table):
    model = LinearRegression().fit(table[:, ["x", "height"]], table["x"])

    assert model.feature_names_in_.tolist() == ["x", "height"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[:, ["height", "x"]])


def test_scikit_learn_splits_and_runs_pipelines(table):
    inputs, target = table[:, ["x", "size"]], table["height"]
    encode = make_column_transformer((OneHotEncoder(), ["size"]), remainder="passthrough")
    model = make_pipeline(encode, LinearRegression())

    train, test, known, unknown = train_test_split(
        inputs, target, stratify=table["size"], random_state=0
    )

    assert model.fit(train, known).predict(test) == pytest.approx(unknown.to_list())
    assert model.predict(inputs) == pytest.approx(target.to_list())
    assert cross_val_score(model, inputs, target, cv=2) == pytest.approx([1, 1])


def test_plotly_express(table):
    figure = pytest.importorskip("plotly.express").scatter(table, "x", "height", color="size")

    assert [(trace.name, trace.y[0]) for trace in figure.data] == [("small", 1), ("large", 6)]


def test_statsmodels_takes_columns_and_formulas_take_pandas(table):
    models = pytest.importorskip("statsmodels.api")

    formula = models.formula.ols("height ~ x + size", table.to_pandas()).fit()
    direct = models.OLS(table["height"], table[:, {"one": 1, "x": f.x, "large": f.x % 2}]).fit()

    assert dict(formula.params) == pytest.approx({"Intercept": 1, "size[T.large]": 3, "x": 2})
    assert direct.params == pytest.approx([1, 2, 3])


def test_the_plot_in_the_docs_is_drawn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(examples := Path(__file__).parent.parent / "examples")

    runpy.run_path(str(examples / "plot.py"))

    assert (tmp_path / "delays.png").read_bytes().startswith(b"\x89PNG")
