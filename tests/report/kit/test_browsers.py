"""What the kit promises of every page, in Chromium and in Firefox."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

from mcges import NaiveBayes, evaluate, export, load_dataset, run_experiment
from mcges.presets import build_preset
from tests.browser import DESKTOP, PHONE, overflow, printed_brightness, printed_text, smallest_text
from tests.experiment.support import write_config

RUN, EVALUATION, CARD = "run/report.html", "evaluation/report.html", "card.html"
OPEN_ALL = "() => document.querySelectorAll('details').forEach(fold => fold.open = true)"

# The least contrast, as WCAG defines it, of any text and of any line with what lies behind it.
CONTRASTS = """() => {
  const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const known = new Map(), style = (element) => getComputedStyle(element);
  const luminance = (colour) => {
    if (known.has(colour)) return known.get(colour);
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(
      (v) => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return known.set(colour, 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05).get(colour);
  };
  const behind = (element) => {
    let box = element;
    while (box?.matches(".network text")) box = box.previousElementSibling;
    if (box !== element && box?.matches("rect")) return style(box).fill;
    while (style(element).backgroundColor === "rgba(0, 0, 0, 0)") element = element.parentElement;
    return style(element).backgroundColor;
  };
  const least = (elements, ink) => elements.filter((e) => e.checkVisibility()).map((e) => {
    const ratio = luminance(ink(e)) / luminance(behind(e));
    return [Math.max(ratio, 1 / ratio), e.outerHTML.slice(0, 120)];
  }).reduce((a, b) => b[0] < a[0] ? b : a);
  const all = (query) => [...document.body.querySelectorAll(query)];
  const hasText = (e) => [...e.childNodes].some((node) => node.data?.trim());
  return {
    page: luminance(style(document.body).backgroundColor),
    text: least(all("*").filter(hasText), (e) => style(e)[e.matches("text") ? "fill" : "color"]),
    line: least(all("path:not(.rule, .band, .head), rect"), (e) => style(e).stroke),
  };
}"""

# For each table that scrolls, how far a row's name has moved once it is scrolled to its end.
NAMES_MOVED = """() => [...document.querySelectorAll(".scroll:has(table)")]
  .filter((box) => box.checkVisibility() && box.scrollWidth > box.clientWidth + 20)
  .map((box) => {
    const name = box.querySelector("tbody tr > *"), before = name.getBoundingClientRect().left;
    box.scrollLeft = box.scrollWidth;
    return Math.abs(name.getBoundingClientRect().left - before);
  })"""

IS_IN_VIEW = """selector => {
  const part = document.querySelector(selector), box = part.getBoundingClientRect();
  const there = document.elementFromPoint(box.left + 20, box.top + 8);
  return part.checkVisibility() && part.contains(there);
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A run, an evaluation of four classes with subgroups and an alert, and a card of 30 fields."""
    folder, car = tmp_path_factory.mktemp("kit"), load_dataset("car")
    random = np.random.default_rng(0)
    y = pd.Series(random.integers(0, 2, 300), name="y")
    wide = {f"field_{at:02}": y ^ (random.random(300) < 0.1 + at / 100) for at in range(30)}
    with warnings.catch_warnings(action="ignore"):
        config = write_config(folder, ["iris", "wine", "car", "tictac"], ["NB", "TAN"], folds=3)
        run_experiment(config, out=folder / "run", jobs=1)
        tan = build_preset("TAN").fit(car.features, car.labels)
        evaluate(tan, car.features, car.labels, by="lug_boot", out=folder / "evaluation")
        export(NaiveBayes().fit(pd.DataFrame(wide).astype(bool), y), folder / CARD)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("dark", [False, True], ids=["light", "dark"])
def test_text_and_lines_stand_out_in_either_theme(folder, view, dark):
    for name in (RUN, EVALUATION, CARD):
        page = view(folder / name, dark=dark)
        page.evaluate(OPEN_ALL)
        found = page.evaluate(CONTRASTS)
        assert (found["page"] < 0.1) == dark
        assert found["text"][0] >= 4.5, found
        assert found["line"][0] >= 2, found


@pytest.mark.variants
@pytest.mark.parametrize("name", [RUN, EVALUATION])
def test_on_a_phone_a_page_fits_and_its_tables_keep_their_row_names(folder, view, name):
    page = view(folder / name, PHONE)
    page.evaluate(OPEN_ALL)
    assert page.evaluate("() => innerWidth") == PHONE
    assert overflow(page) == 0
    assert smallest_text(page)[0] >= 10
    assert max(page.evaluate(NAMES_MOVED)) <= 1


def test_intervals_of_four_classes_stay_in_their_cells_on_a_phone(folder, view):
    spills = view(folder / EVALUATION, PHONE).evaluate(
        "() => [...document.querySelectorAll('.bins td:has(.range)')]"
        ".map((cell) => cell.scrollWidth - cell.clientWidth)"
    )
    assert len(spills) > 40
    assert max(spills) == 0


def test_on_a_phone_the_calculators_answer_is_in_view_from_its_last_field(folder, view):
    page = view(folder / CARD, PHONE)
    last = "#calculator-form > span:last-child"
    page.evaluate("field => document.querySelector(field).scrollIntoView({block: 'center'})", last)
    assert page.evaluate(IS_IN_VIEW, last)
    assert page.evaluate(IS_IN_VIEW, ".chances")


@pytest.mark.slow
def test_a_link_opens_the_closed_section_and_the_tab_that_it_leads_to(folder, view):
    page = view(folder / RUN)
    assert not page.evaluate(IS_IN_VIEW, "#set-3")
    for _ in range(2):  # the second click changes no address
        page.evaluate("() => document.querySelectorAll('details').forEach((d) => d.open = false)")
        page.click("#scores a[href='#set-3']")
        assert page.evaluate(IS_IN_VIEW, "#set-3")
    assert view(folder / RUN, part="set-4-2").evaluate(IS_IN_VIEW, "#set-4-2")


@pytest.mark.slow
def test_a_wide_card_has_an_index_and_a_search(folder, view):
    shown = """query => [...document.querySelectorAll(query)]
      .filter((part) => part.checkVisibility()).map((part) => part.dataset.name)"""
    page = view(folder / CARD, DESKTOP)
    assert page.evaluate(shown, ".index a") == [f"field_{at:02}" for at in range(30)]
    folded = page.evaluate("() => document.querySelector('#feature-30').dataset.name")
    assert folded not in page.evaluate(shown, ".effect")
    page.fill(".search input", folded[2:].upper())
    assert page.evaluate(shown, ".index a, .effect") == [folded, folded]
    page = view(folder / CARD, DESKTOP)
    page.click(f".index a[data-name={folded}]")
    assert page.evaluate(IS_IN_VIEW, "#feature-30")


@pytest.mark.slow
@pytest.mark.parametrize("name", [RUN, EVALUATION])
def test_on_paper_no_heading_is_parted_from_its_figures(folder, view, name):
    page = view(folder / name)
    page.evaluate(OPEN_ALL)
    headings = page.evaluate(
        "() => [...document.querySelectorAll('h2, h3, h4, summary')].map((h) => h.textContent)"
    )
    sheets = printed_text(page)
    last_lines = [" ".join(sheet.strip().splitlines()[-1].split()) for sheet in sheets]
    assert len(sheets) > 3
    assert not set(last_lines) & {" ".join(heading.split()) for heading in headings}


@pytest.mark.slow
def test_paper_is_light_and_names_its_alerts_subgroups_and_matrices(folder, view):
    page = view(folder / EVALUATION, dark=True)
    assert printed_brightness(page) > 0.85
    page.evaluate(OPEN_ALL)
    text = " ".join(" ".join(printed_text(page)).split())
    assert "Warning The model was trained on these rows." in text
    assert all(f"lug_boot = {size}, in full" in text for size in ("small", "med", "big"))
    text = " ".join(printed_text(view(folder / RUN)))
    assert re.findall(r"(?:NB|TAN) on (\w+)\s", text)[-4:] == ["iris", "wine", "car", "tictac"]
