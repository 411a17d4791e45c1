import shutil

import matplotlib
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import evosift
from evosift.cli.finding_summary import summarise
from evosift.report import figures
from evosift.report.page import render_report
from evosift.rules.card import model_card

KINDS = [
    "rule",
    "slopes",
    "interrupted",
    "nothing",
    "giveaway",
    "number",
    "classes",
    "score",
    "validation",
    "selection",
    "comparison",
]

# Text that reaches past the window, or past the edge of its figure.
CLIPPED = """() => [...document.querySelectorAll("main :not(svg *), svg text")].filter(element => {
    if (element.closest(".evosift-card .wide table")) return false; // many classes scroll sideways
    const box = element.getBoundingClientRect();
    const frame = (element.ownerSVGElement ?? document.documentElement).getBoundingClientRect();
    const past =
        [frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom];
    return box.width > 0 && Math.max(...past) > 1;
}).map(element => element.textContent.slice(0, 60))"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_is_whole_offline_on_a_phone_and_a_desk(browser, results, awkward, tmp_path, kind):
    path = tmp_path / "report.html"
    evosift.write_report(results[kind], path, source=awkward["markup"])
    assert path.stat().st_size < 1e6
    page, events = browser.new_page(), []
    page.on("console", lambda message: events.append(message.text))
    page.on("request", lambda request: events.append(request.url))
    page.goto(path.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CLIPPED) == []
    assert events == [path.as_uri()]
    assert page.locator("#mine, i, u, script").count() == 0
    assert awkward["target"] in page.inner_text("h1") and awkward["markup"] in page.inner_text(".source")
    if kind == "rule":
        assert page.locator("svg").count() == 6
        assert {awkward["markup"], awkward["money"]} <= set(page.locator("svg text").all_text_contents())
    page.close()


def test_the_page_ignores_and_keeps_the_users_matplotlib_settings(results):
    plain = render_report(results["rule"])
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "black"}):
        before = matplotlib.rcParams.copy()
        assert render_report(results["rule"]) == plain
        assert matplotlib.rcParams.copy() == before


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", figures.__all__)
def test_a_figure_draws_on_the_axes_that_it_is_given(results, name):
    ax = Figure().add_subplot()
    others = {"plot_terms": "slopes", "plot_forest": "trial", "plot_survival": "trial", "plot_curve": "score"}
    result = others.get(name, "rule")
    assert getattr(figures, name)(results[result], ax) is ax
    assert ax.has_data() or ax.patches or ax.child_axes
    ax.figure.draw_without_rendering()


def test_a_figure_with_nothing_to_draw_says_why(results):
    with pytest.raises(evosift.InputError, match="nothing was found"):
        figures.plot_cells(results["nothing"])
    with pytest.raises(evosift.InputError, match="no ROC curve"):
        figures.plot_roc(results["number"])


@pytest.mark.parametrize("show", [summarise, render_report])
def test_what_matters_most_comes_first(results, show):
    text = show(results["giveaway"])
    assert (
        text.index("later nearly gives the outcome away")
        < text.index("Without later")
        < text.index("base rate")
    )
    text = show(results["nothing"])
    assert text.index("Nothing found") < text.index("unproven") < text.index("base rate")
    assert "Weaker effects are not ruled out" in text


def test_the_card_has_a_line_for_each_case_and_escapes_it(results):
    model = results["rule"].fit.model
    card = model_card(model)
    assert card.count('class="line"') == 1 + sum(len(term.cases) for term in model.terms)
    assert "&lt;b id=&quot;mine&quot;&gt;" in card and "<u>" not in card
    assert results["rule"].estimator._repr_html_() == card
