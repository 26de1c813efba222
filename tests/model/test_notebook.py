import pytest
from sklearn import config_context
from sklearn.pipeline import make_pipeline

from influence import InfluenceRegressor


@pytest.fixture
def marked_up(grid):
    X = grid(**{"<script>": [False, True], "n": [1, 2, 3, 4]})
    return X, (1 + X["<script>"] + 3 * X.n).rename("<b>time")


def test_a_model_is_a_table_in_which_names_stay_text(marked_up):
    model = InfluenceRegressor().fit(*marked_up)
    page = model._repr_html_()
    assert page == model._repr_mimebundle_()["text/html"]
    assert page.count("<tr>") == 4 and "&lt;script&gt;</td><td>+1</td>" in page
    assert "<script>" not in page and "<b>" not in page


def test_a_hybrid_model_shows_its_cost_terms(marked_up):
    X, y = marked_up
    page = InfluenceRegressor(terms="(n < 3) * n, n").fit(X, y * 0 + 2 * (X.n < 3) * X.n + 5 * X.n)._repr_html_()
    assert "(n &lt; 3) * n</td><td>2</td>" in page


@pytest.mark.parametrize("display", ["diagram", "text"])
def test_an_unfitted_model_shows_its_arguments(display):
    with config_context(display=display):
        assert all("max_terms=7" in form for form in InfluenceRegressor(max_terms=7)._repr_mimebundle_().values())


def test_a_pipeline_shows_before_and_after_fitting(marked_up):
    pipeline = make_pipeline(InfluenceRegressor())
    assert "InfluenceRegressor" in pipeline._repr_html_()
    page = pipeline.fit(*marked_up)._repr_html_()
    assert "InfluenceRegressor" in page and "<b>time" not in page
