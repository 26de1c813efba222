"""The page's controls and themes, and its use by keyboard and on a phone, in a real browser."""

import io
import math

import numpy as np
import pytest
from matplotlib.image import imread

from influence.report.export import to_latex, to_text

# The least contrast of any visible text with what lies behind it, by the formula of WCAG 2.
CONTRAST = """() => {
  const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (value) => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (one) => {
    const colour = parts(getComputedStyle(one).backgroundColor);
    return colour[3] === 0 ? behind(one.parentElement) : colour;
  };
  const hasText = (one) => [...one.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  const shown = [...document.body.querySelectorAll(":not(:disabled)")].filter((one) => one.checkVisibility());
  return Math.min(...shown.filter(hasText).map((one) => {
    const ratio = light(parts(getComputedStyle(one).color)) / light(behind(one));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture
def page(tuned, open_page):
    page = open_page(tuned[0] / "report.html")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    return page


def copied(page, button):
    page.evaluate("document.getElementById('status').replaceChildren()")
    button.press("Enter")
    page.get_by_role("status").filter(has_text="Copied").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def saved(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name, exact=True).press("Enter")
    return started.value.suggested_filename, started.value.path().read_bytes()


def brightness(picture):
    return float(np.median(imread(io.BytesIO(picture))[..., :3]))


def test_the_command_the_formula_and_each_plot_can_be_copied_or_saved(page, outcome):
    assert copied(page, page.locator("#answer .listing button")) == outcome.finding.best.command
    for title, name, write in (("text", "formula.txt", to_text), ("LaTeX", "formula.tex", to_latex)):
        expected = write(outcome.model)
        assert copied(page, page.get_by_role("button", name=f"Copy: The formula as {title}")) == expected.rstrip()
        assert saved(page, f"Save: The formula as {title}") == (name, expected.encode())
    assert page.get_by_role("button", name="Save SVG").count() == page.locator("figure").count()
    name, svg = saved(page, "Save SVG: the plot terms")
    assert name == "terms.svg" and b"</svg>" in svg
    page.emulate_media(color_scheme="dark")
    name, png = saved(page, "Save PNG: the plot terms")
    assert name == "terms.png" and brightness(png) == 1 and imread(io.BytesIO(png))[..., :3].min() < 0.3
    copied(page, page.get_by_role("button", name="Copy: the plot terms"))
    assert page.evaluate("async () => (await navigator.clipboard.read())[0].types") == ["image/png"]


def test_without_a_clipboard_the_text_is_selected(page, outcome):
    page.evaluate("Object.defineProperty(navigator, 'clipboard', { value: undefined }) && null")
    page.locator("#answer .listing button").click()
    assert "copy it yourself" in page.inner_text("#status")
    assert page.evaluate("getSelection().toString()").strip() == outcome.finding.best.command


def test_the_theme_follows_the_system_and_the_switch(page):
    plot, switch = page.locator("figure img").first, page.get_by_role("button", name="Dark theme")
    assert brightness(plot.screenshot()) == 1 and page.evaluate(CONTRAST) >= 4.5
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector("#theme[aria-pressed=true]")
    assert brightness(plot.screenshot()) < 0.15 and page.evaluate(CONTRAST) >= 4.5
    switch.press("Space")
    assert brightness(plot.screenshot()) == 1


def test_the_keyboard_reaches_every_control_and_nothing_overflows_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate("""() => {
      document.querySelectorAll("details").forEach((one) => (one.open = true));
      const controls = document.querySelectorAll("a, button, summary, select:enabled, input:enabled");
      window.left = new Set([...controls].filter((one) => one.checkVisibility()));
      document.addEventListener("keyup", ({ target }) => {
        if (getComputedStyle(target).outlineStyle !== "none") left.delete(target);
      });
    }""")
    count = page.evaluate("left.size")
    assert count > 80 and page.evaluate("document.documentElement.scrollWidth") == 360
    for _ in range(count + page.locator("pre, .scroll").count()):
        page.keyboard.press("Tab")
    assert page.evaluate("[...left].map((one) => one.outerHTML)") == []


def test_the_formula_as_text_computes_the_models_predictions(every_block):
    model, space = every_block, every_block.space_
    lines = [line for line in to_text(model).splitlines() if not line.startswith("#")]
    # The one level that is not a word gets quotes, as a reader would understand it.
    text = " ".join(lines).partition(" = ")[2].replace("^", "**").replace("it's \\ {b}", "'b'").replace("c%", "'c'")
    names = {"log2": math.log2, "sqrt": math.sqrt, "exp": math.exp, "active": lambda _: True}
    for n, kind, w in ((2, "it's \\ {b}", 0.3), (5, "c%", 1.7)):
        x = {"on": True, "deep": False, "n": n, "kind": kind, "w_1": w}
        value = eval(text, names, x | {"kind": "c" if kind == "c%" else "b"})  # noqa: S307
        assert value == pytest.approx(model.predict_codes(space.encode([x]))[0], rel=0.01)
