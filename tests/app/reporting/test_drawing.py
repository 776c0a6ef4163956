"""Turning figures into files."""

import io
import weakref
from functools import partial

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.image import imread

from mos_app.reporting.drawing import FALLBACK_FONTS, FEWEST_FIGURES_TO_FORK, Sketch, draw_figures


def labelled(name):
    figure = Figure((5, 1), layout="constrained")
    figure.subplots().set_yticks([0.5], [name])
    return figure


@pytest.mark.parametrize("name", ["ours", "W" * 30, "r" * 36, "Шумоподавление"])
def test_a_name_of_any_width_gets_just_the_room_that_it_needs(name):
    drawn = draw_figures({"one": Sketch(partial(labelled, name), "")}, "")
    is_inked = (imread(io.BytesIO(drawn["one"].formats["png"])) < 1).any(axis=(0, 2))
    assert 4 <= is_inked.argmax() <= 14  # The layout's margin is 3 points, or 8 pixels.


def test_a_figure_is_the_same_alone_and_among_enough_for_workers():
    names = [f"system {n}" for n in range(FEWEST_FIGURES_TO_FORK)]
    sketches = {name: Sketch(partial(labelled, name), name) for name in names}
    together = draw_figures(sketches, "")
    assert [each.description for each in together.values()] == list(together) == names
    alone = draw_figures({names[0]: sketches[names[0]]}, "")
    assert alone[names[0]].formats["png"] == together[names[0]].formats["png"]


def test_a_saved_figure_keeps_no_pixels():
    figure, renderers = labelled("ours"), []
    figure.canvas.mpl_connect("draw_event", lambda e: renderers.append(weakref.ref(e.renderer)))
    draw_figures({"one": Sketch(lambda: figure, "")}, "")
    assert renderers[0]() is None


def write_font(path, family, character):
    """Write a font whose only character is a filled square."""
    pen, font = TTGlyphPen(None), FontBuilder(1000)
    pen.moveTo((0, 0))
    for corner in ((0, 1000), (1000, 1000), (1000, 0)):
        pen.lineTo(corner)
    pen.closePath()
    font.setupGlyphOrder([".notdef", "square"])
    font.setupCharacterMap({ord(character): "square"})
    font.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    font.setupHorizontalMetrics(dict.fromkeys([".notdef", "square"], (1000, 0)))
    font.setupHorizontalHeader(ascent=1000, descent=0)
    font.setupNameTable({"familyName": family, "styleName": "Regular", "psName": "Squares"})
    font.setupOS2()
    font.setupPost()
    font.save(path)


def test_a_japanese_name_is_drawn_with_an_installed_font_that_has_it(tmp_path, monkeypatch, caplog):
    others = [each for each in fontManager.ttflist if each.name not in FALLBACK_FONTS]
    monkeypatch.setattr(fontManager, "ttflist", others)
    write_font(tmp_path / "squares.ttf", FALLBACK_FONTS[0], "音")
    fontManager.addfont(tmp_path / "squares.ttf")
    japanese, latin = (
        draw_figures({"one": Sketch(partial(labelled, name), "")}, "Bold")["one"].formats["pdf"]
        for name in ("音 2", "ours")
    )
    assert b"Squares" in japanese and b"Squares" not in latin
    assert "findfont" not in caplog.text
