import itertools

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from influence import InfluenceError, InfluenceRegressor
from influence.report import plots
from influence.report.plots.canvas import canvas, style
from influence.report.plots.lettering import label
from influence.report.write import build_document


def drawn_labels(figure):
    """The labels that are really drawn: a figure also holds those of ticks beyond its axes."""
    renderer, drawn = FigureCanvasAgg(figure).get_renderer(), []
    with style(), pytest.MonkeyPatch.context() as patch:
        figure.settle()
        patch.setattr(Text, "draw", lambda text, _: drawn.append(text))
        figure.draw(renderer)
        return [(text, text.get_window_extent(renderer)) for text in drawn if text.get_visible() and text.get_text()]


def test_no_label_of_a_report_is_clipped_or_overlaps_another(outcome):
    for figure in build_document(outcome).figures:
        ax = figure.draw()
        assert ax.has_data(), figure.name
        labels, sheet = drawn_labels(ax.figure), ax.figure.bbox.padded(1)
        assert len(labels) > 2
        for text, box in labels:
            assert sheet.contains(*box.min) and sheet.contains(*box.max), (figure.name, text)
        level = [(text, box.padded(-1)) for text, box in labels if text.get_rotation() % 90 == 0]
        for (one, box), (other, near) in itertools.combinations(level, 2):
            assert not box.overlaps(near), (figure.name, one, other)


def test_a_plot_uses_the_given_axes_and_leaves_settings_alone(planted):
    before, (left, right) = dict(matplotlib.rcParams), Figure().subplots(1, 2)
    assert plots.options(planted, ax=right) is right
    assert right.has_data() and not left.has_data()
    assert [text.get_text() for text in right.get_yticklabels()] == ["b", "a", "n", "c"]
    assert dict(matplotlib.rcParams) == before


def test_a_new_figure_is_unknown_to_pyplot_and_shows_in_a_notebook(planted):
    figure = plots.terms(planted).figure
    assert figure.canvas.manager is None
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_heat_map_holds_the_formula_averaged_over_the_other_options(planted):
    cells = plots.heat_map(planted, "a", "b").collections[0].get_array().reshape(2, 2)
    # The mean is geometric, over some of the rows; the other options move the time by at most 20 either way.
    np.testing.assert_allclose(cells, [[840, 440], [525, 375]], atol=6)


def test_a_thin_sample_of_two_numbers_still_has_whole_curves_and_a_whole_heat_map():
    sizes = pd.DataFrame(np.random.default_rng(0).integers(10, 1000, (30, 2)), columns=["m", "n"])
    model = InfluenceRegressor().fit(sizes, 5.0 + sizes.m * sizes.n)
    ax = plots.response(model, "m")
    assert len(ax.lines) == 4 and all(len(line.get_xdata()) > 20 for line in ax.lines)
    assert sum(len(dots.get_offsets()) for dots in ax.collections[1::2]) == 30
    assert not np.ma.is_masked(plots.heat_map(model, "m", "n").collections[0].get_array())


def test_a_pair_that_a_full_table_lacks_is_left_blank(one_hot):
    cells = plots.heat_map(InfluenceRegressor().fit(*one_hot), "solver", "threads").collections[0].get_array()
    assert np.ma.count_masked(cells) == 1


def test_the_waterfall_leads_from_the_default_to_the_best(planted):
    bars = plots.waterfall(planted).containers[0]
    assert bars[0].get_x() == pytest.approx(820)
    assert bars[-1].get_x() + bars[-1].get_width() == pytest.approx(340)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (plots.progress, "holds no runs"),
        (plots.front, "several objectives"),
        (lambda model: plots.response(model, "a"), "has no curve"),
        (lambda model: plots.heat_map(model, "a", "bb"), "Did you mean 'b'"),
        (lambda model: plots.terms(model.terms_), "DataFrame is not a model"),
    ],
)
def test_a_plot_with_nothing_to_show_says_why(planted, draw, message):
    with pytest.raises(InfluenceError, match=message):
        draw(planted)


@pytest.mark.parametrize("name", ["$x$", r"$\frac{$", r"\$", "a\\", "求解器"])
def test_names_are_drawn_letter_for_letter(name):
    with canvas(None) as ax:
        ax.set_title(label(name))
    assert f">{name}</text>" in ax.figure.image("svg").decode()
