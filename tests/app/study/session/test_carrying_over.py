"""Those who qualified in one study come to a later one without qualifying again."""

import pytest
from click.testing import CliRunner

from mos_app import Study, UserError, read_ratings
from mos_app.cli.study_commands import invite
from mos_app.reporting.methods_text import design_sentences
from mos_app.results.options import Options
from mos_app.study.ratings.from_study import at_one_moment, ratings_of_study
from support.qualifying import EARS, PAID, PANEL, QUALIFYING, sections_of, took
from support.studies import files_holding

ALONE = QUALIFYING | {"sections": [EARS]}
PLAIN = {"items": 1, "seconds": 0.2}


def code_in(link):
    return link.partition("invite=")[2]


def methods(running):
    last = running.stored.latest().sections[-1]
    return design_sentences(ratings_of_study(*at_one_moment(last), Options()))


@pytest.fixture
def earlier(run):
    """A panel's study in which two listeners have qualified."""
    running = run(**ALONE, **PANEL)
    running.people = {name: took(running, 4, PROLIFIC_PID=name) for name in ("pid-ann", "pid-bob")}
    return running


def test_only_those_who_passed_and_count_skip_the_qualification(run, database):
    earlier, later = run(**QUALIFYING, **PANEL), run(**QUALIFYING, **PANEL, database=database)
    took(earlier, 3, PROLIFIC_PID="pid-good")
    took(earlier, 4, PROLIFIC_PID="pid-excluded")
    earlier.study.exclude(2, "A reason")
    took(earlier, 2, PROLIFIC_PID="pid-failed")
    took(earlier, 4, PROLIFIC_PID="pid-withdrew").withdraw()
    took(earlier, 4, steps=6, PROLIFIC_PID="pid-left")
    invited = later.study.invite_qualified(earlier.folder)
    assert invited.table.to_numpy().tolist() == [["L001", "pid-good"]]
    assert str(invited).endswith("75% correct. They skip ears. Anyone else takes ears first.")
    assert not files_holding(later.folder, "pid-")
    assert sections_of(took(later, 0, PROLIFIC_PID="pid-good")) == [1]
    assert sections_of(took(later, 4, PROLIFIC_PID="pid-failed")) == [0, 1]
    assert (
        "Of the 2 who began, 1 had qualified in an earlier study, by passing a forced-choice "
        "discrimination (ABX) test with at least 75% correct, and so skipped ears."
    ) in methods(later)


@pytest.mark.slow
def test_an_export_has_no_id_and_no_trace_of_the_earlier_study(run, earlier, tmp_path):
    later = run(**QUALIFYING, **PANEL)
    later.study.invite_qualified(earlier.folder)
    took(later, 0, PROLIFIC_PID="pid-ann"), took(later, 4, PROLIFIC_PID="pid-new")
    out = later.study.export(tmp_path / "export")
    assert not files_holding(out, "pid-", earlier.stored.record.name, "set0")
    assert files_holding(out, "had qualified in an earlier study")
    assert Study.from_export(tmp_path / "again", out).settings.by_section["ears"].pass_mark == 75
    assert Study.from_export(tmp_path / "part", out / "ears").settings.pass_mark is None


def test_only_they_are_admitted_and_a_later_withdrawal_holds(run, earlier):
    later = run(**PLAIN, **PANEL)
    with pytest.raises(UserError, match="nothing for them to skip"):
        later.study.invite_qualified(earlier.folder)
    arguments = [str(later.folder), "--qualified-in", str(earlier.folder), "--only"]
    assert CliRunner().invoke(invite, arguments).stdout == "pid-ann\npid-bob\n"
    earlier.people["pid-bob"].withdraw()
    for stranger in ("pid-new", "pid-bob"):
        reply = later.visitor().start(PROLIFIC_PID=stranger)
        assert reply.status_code == 403 and "only for those who were invited" in reply.text
        assert "return your submission" in reply.text
    assert took(later, 0, PROLIFIC_PID="pid-ann").step()["code"] == "DONE"
    assert "Only such listeners were admitted." in methods(later)
    assert list(later.study.invite_qualified(earlier.folder).table["id"]) == ["pid-ann"]
    assert took(later, 0, PROLIFIC_PID="pid-new").step()["code"] == "DONE"


def test_invitations_stay_the_same_and_follow_the_earlier_study(run, earlier):
    later = run(**QUALIFYING, recruiting="invitations")

    def links():
        table = later.study.invite_qualified(earlier.folder, url="https://lab.example.org").table
        return dict(zip(table["earlier_code"], table["link"], strict=True))

    first = links()
    earlier.study.exclude(2, "A reason")
    assert links() == {"pid-ann": first["pid-ann"]}
    earlier.study.restore(2, "A mistake")
    assert links() == first and first["pid-ann"].startswith("https://lab.example.org/?invite=")
    ann = took(later, 0, invite=code_in(first["pid-ann"]))
    earlier.study.erase("pid-bob")
    assert sections_of(ann) == [1]
    assert sections_of(took(later, 0, invite=code_in(first["pid-bob"]))) == [0]
    reissued = later.study.reissue(1, "https://lab.example.org")
    assert links() == {"pid-ann": reissued}
    later.study.erase(1)
    assert links() == {}


@pytest.mark.slow
def test_someone_who_was_carried_over_is_one_listener_in_a_pool(run):
    earlier, later = (run(**QUALIFYING, recruiting="invitations") for _ in range(2))
    took(earlier, 4, invite=code_in(earlier.study.invite()[0]))
    (link,) = later.study.invite_qualified(earlier.folder).table["link"]
    took(later, 0, invite=code_in(link)), took(later, 4, invite=code_in(later.study.invite()[0]))
    pooled = read_ratings([earlier.folder, later.folder], section="paid").table
    assert sorted(pooled["listener"].value_counts()) == [3, 6]


def test_the_passes_hold_when_the_earlier_study_has_moved(run, earlier, capsys):
    later = run(**QUALIFYING, **PANEL)
    later.study.invite_qualified(earlier.folder)
    earlier.study.close()
    earlier.folder.rename(earlier.folder.with_name("archived"))
    assert sections_of(took(later, 0, PROLIFIC_PID="pid-ann")) == [1]
    assert "cannot be asked who has withdrawn" in capsys.readouterr().err


def test_those_who_skip_count_in_the_balance_of_sections(run, earlier):
    sections = [EARS, PAID, PAID | {"name": "other"}]
    later = run(**QUALIFYING | {"sections": sections}, **PANEL, sections_per_listener="one")
    later.study.invite_qualified(earlier.folder)
    for skipping, newcomer in (("pid-ann", "pid-new"), ("pid-bob", "pid-newer")):
        routes = [sections_of(took(later, 4, PROLIFIC_PID=each)) for each in (skipping, newcomer)]
        assert sorted(routes[0] + routes[1]) == [0, 1, 2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (PLAIN, "cannot tell who has qualified"),
        (PLAIN | PANEL | {"recruiting": "panel", "id_parameter": "w"}, "none of that panel's ids"),
        (ALONE | PANEL, "nothing but qualifications"),
    ],
)
def test_a_study_that_cannot_use_them_says_why(run, earlier, settings, message):
    with pytest.raises(UserError, match=message):
        run(**settings).study.invite_qualified(earlier.folder, only=True)


def test_the_earlier_study_must_be_another_one_with_a_qualification(run, earlier):
    with pytest.raises(UserError, match="is this study"):
        earlier.study.invite_qualified(earlier.folder)
    with pytest.raises(UserError, match="has no qualification"):
        earlier.study.invite_qualified(run(**PLAIN, **PANEL).folder)
