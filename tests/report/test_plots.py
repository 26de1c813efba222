import itertools
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from influence import InfluenceError, InfluenceRegressor
from influence.report import plots
from influence.report.drawing.axis import Axis, factor_axis, round_ticks, value_axis
from influence.report.drawing.lettering import text_width
from influence.report.drawing.marks import Chart, Dots, Line
from influence.report.render.axes import draw, style
from influence.report.render.svg import render_svg
from influence.report.write import build_document


def drawn_labels(figure):
    """The labels that are really drawn: a figure also holds those of ticks beyond its axes."""
    renderer, drawn = FigureCanvasAgg(figure).get_renderer(), []
    with style(), pytest.MonkeyPatch.context() as patch:
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
        patch.setattr(Text, "draw", lambda text, _: drawn.append(text))
        figure.draw(renderer)
        return [(text, text.get_window_extent(renderer)) for text in drawn if text.get_visible() and text.get_text()]


def test_no_label_of_a_report_is_clipped_or_overlaps_another(outcome):
    for figure in build_document(outcome).figures:
        ax = draw(figure.chart)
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
    assert sum(len(dots.get_offsets()) for dots in ax.findobj(PathCollection)) == 30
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
    chart = Chart(Axis(), Axis(), [], title=name)
    assert f">{name}</text>" in draw(chart).figure.image("svg").decode()
    assert f">{name}</text>" in render_svg(chart)


def test_no_label_of_a_page_is_clipped_or_overlaps_another(outcome, open_page, tmp_path):
    path = tmp_path / "figures.html"
    path.write_text("<meta charset=utf-8><link rel=icon href=data:,>", encoding="utf-8")
    page = open_page(path)
    for figure in build_document(outcome).figures:
        sheet, *boxes = page.evaluate(
            """svg => { document.body.innerHTML = svg;
            return [...document.querySelectorAll("svg, text")].map(one => one.getBoundingClientRect().toJSON()) }""",
            render_svg(figure.chart),
        )
        sheet, *boxes = (Bbox.from_bounds(one["x"], one["y"], one["width"], one["height"]) for one in (sheet, *boxes))
        assert len(boxes) > 2
        assert all(sheet.padded(1).count_contains(box.corners()) == 4 for box in boxes), figure.name
        assert not any(one.padded(-2).overlaps(other) for one, other in itertools.combinations(boxes, 2)), figure.name


@pytest.mark.parametrize("values", [[3, 5, 7], [-2e-9, 0, 3e-9], [1, 30, 1e4], [1e-200, 1, 1e200], [4, 4, 4]])
def test_the_page_puts_dots_and_ticks_where_matplotlib_does(values):
    chart = Chart(value_axis("x", values), Axis(), [Dots(values, [0, 1, 2])])
    svg, ax = ElementTree.fromstring(render_svg(chart)), draw(chart)
    dots = [float(one.get("cx")) for one in svg.iterfind(".//{*}circle")]
    *labels, _ = svg.iterfind("{*}text[@text-anchor='middle']")
    ticks = [tick for tick in ax.get_xticks() if ax.get_xlim()[0] <= tick <= ax.get_xlim()[1]]
    assert len(ticks) > 1 and [one.text for one in labels] == list(map(chart.x.text, ticks))
    theirs = ax.transData.transform([(x, 0) for x in (*values, *ticks)])[:, 0]
    ours = np.array([*dots, *(float(one.get("x")) for one in labels)])
    np.testing.assert_allclose((ours - ours[0]) / np.ptp(ours), (theirs - theirs[0]) / np.ptp(theirs), atol=1e-3)


@pytest.mark.parametrize("values", [[5e-324, 1e308], [-1.7e308, 1.7e308], [800, 900], [np.nan, np.inf], [0, 5e-324]])
def test_extreme_values_still_give_a_picture(values):
    for axis in (value_axis("x", values), factor_axis("x")):
        with np.errstate(all="ignore"):
            svg = render_svg(Chart(axis, axis, [Dots(values, values), Line(values, values)]))
        assert ElementTree.fromstring(svg).tag.endswith("svg") and "nan" not in svg and "inf" not in svg


def test_round_ticks():
    assert round_ticks(-0.1, 1.05) == [0, 0.25, 0.5, 0.75, 1]
    assert round_ticks(0, 12, whole=True) == [0, 5, 10] and round_ticks(0.9, 2.1, whole=True) == [1, 2]


def test_no_letter_is_wider_than_the_layout_allows():
    font = get_font(findfont("DejaVu Sans"))
    font.set_size(100, 72)
    for letter in [*map(chr, range(32, 127)), *"é×−→…"]:
        assert 0 <= round(text_width(letter, 100)) - round(font.load_char(ord(letter)).linearHoriAdvance / 65536) < 10
