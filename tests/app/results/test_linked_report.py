"""A report of panels that heard different systems. The ratings are simulated."""

from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import mos_app
from mos_analysis import simulate_ratings
from mos_app.reporting.figures import rating_sketches
from mos_app.reporting.rating_tables import breakdown_tables
from mos_app.reporting.rounds import rounds_supplements
from mos_app.results.options import Options
from mos_app.study.ratings.load import load
from support.commands import mos
from support.results import results_of

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture
def rounds(tmp_path):
    """The later listeners are so generous that the worse `baseline` has the best plain mean."""
    means = {"spring": {"noisy": 1.8, "ours": 3.2}, "autumn": {"noisy": 3.4, "baseline": 4.0}}
    for seed, (name, own) in enumerate(means.items()):
        table = simulate_ratings(list(own.values()), 16, 12, np.random.default_rng(seed))
        table.assign(
            system=table["system"].map(dict(zip(["system00", "system01"], own, strict=True))),
            score=table["score"].round().clip(1, 5),
        ).to_csv(tmp_path / f"{name}.csv", index=False)
    items = pd.DataFrame({"item": table["item"].unique(), "snr": [0, 10] * 6})
    items.to_csv(tmp_path / "items.csv", index=False)
    return [tmp_path / f"{name}.csv" for name in means]


def test_a_worse_baseline_of_a_generous_panel_is_on_top_nowhere(rounds, tmp_path):
    out = tmp_path / "out"
    mos("report", *rounds, "--items", tmp_path / "items.csv", "--out", out)
    systems = pd.read_csv(out / "systems.csv", index_col="system")
    assert (systems["mean"].idxmax(), systems["linked_mean"].idxmax()) == ("baseline", "ours")
    assert systems["rank"].idxmin() == "ours" and "a" in systems["group"]["ours"]
    for name in ("table.tex", "table.md"):
        text = (out / name).read_text()
        assert "MOS, linked" in text and "scale of all listeners together" in text
        assert text.index("ours") < text.index("baseline")
        assert f"{systems['linked_mean']['baseline']:.2f}" in text

    result = mos_app.report(rounds, items=tmp_path / "items.csv").overall
    assert result.findings[0].startswith("ours was rated highest")
    assert breakdown_tables(result)["snr"].rows[0][0] == "ours"
    ours, baseline, _ = result.plot("by-snr", Figure().subplots()).lines
    assert (ours.get_ydata() > baseline.get_ydata()).all()
    assert "each level, the means are linked" in rating_sketches(result)["by-snr"].description
    axes = result.plot("intervals", Figure().subplots())
    assert list(axes.lines[0].get_xdata()) == list(result.ranked["linked_mean"])


def test_rounds_show_the_drift_of_what_they_share(rounds):
    report = mos_app.report(rounds)
    (supplement,) = (each for each in report.supplements if "rounds" in each.tables)
    drift = supplement.tables["rounds"].query("shared")
    given = [pd.read_csv(path).query("system == 'noisy'")["score"].mean() for path in rounds]
    assert list(drift["name"]) == [path.name for path in rounds]
    assert list(drift["mean"]) == pytest.approx(given)
    plot, axes = supplement.plots["rounds"], Figure().subplots()
    plot.draw(axes)
    assert list(axes.child_axes[1].lines[0].get_ydata()) == pytest.approx(given)
    assert "in the order in which they were given" in plot.description
    assert "rounds" not in mos_app.report(rounds[0]).tables()


def test_a_rounds_intervals_allow_for_its_early_stop(rounds, tmp_path):
    mos_app.report(rounds[0], out=tmp_path / "first")
    pd.read_csv(tmp_path / "first/ratings.csv").assign(looks="0.35 0.5").to_csv(
        rounds[0], index=False
    )
    alone = mos_app.report(rounds[0]).overall
    table = mos_app.report(rounds).tables()["rounds"].query("round == 1").set_index("system")
    assert alone.family.looks
    for row in alone.systems.itertuples():
        assert table["ci_low"][row.system] == pytest.approx(row.ci_low)


def test_rounds_are_ordered_by_their_dates(run, rounds):
    running = run()
    running.listener().take()
    began = load([running.folder], Options(), objective=False).began
    assert began == datetime.fromtimestamp(running.now, UTC).date()

    results = results_of(rounds, Options())
    days = [date(2026, 9, 1), date(2026, 3, 1)]
    parts = [replace(p, began=day) for p, day in zip(results.ratings.parts, days, strict=True)]
    dated = replace(results, ratings=replace(results.ratings, parts=parts))
    (supplement,) = rounds_supplements(dated, Options())
    assert list(supplement.tables["rounds"]["date"].unique()) == ["2026-03-01", "2026-09-01"]
    supplement.plots["rounds"].draw(axes := Figure().subplots())
    assert axes.child_axes[1].get_xlabel() == "Round, by date"
