"""The page Report of a listening test. All listeners here are simulated."""

import io
import json
import zipfile

import pytest

import mos_app
from mos_app import Study
from mos_app.lab.reports import making
from mos_app.study.folder.erasing_files import PAGE_REPORT
from support.labs import at, finished, held, owner_of, study_in
from support.report_pages import ReportPage
from support.studies import edit, files_holding

pytestmark = [pytest.mark.usefixtures("no_figures"), pytest.mark.slow]

INTAKE = [
    {"name": "device", "question": "Which?", "choices": ["buds", "cans"]},
    {"name": "remarks", "question": "Anything else?"},
]
NOISES = "item,noise,words\n" + "".join(
    f"hiddenitem{n},{('bus', 'cafe')[n % 2]},text {n}\n" for n in range(4)
)


@pytest.fixture
def owner(lab):
    return owner_of(lab)


@pytest.fixture
def rated(lab, run, owner):
    """Makes a study with ratings. Gives its page, and the study as listeners reach it."""
    pages = []

    def make(name="first", listeners=2, **settings):
        running = run(study_in(lab.folder, name, **{"items": 2, "reference": None} | settings))
        for number in range(listeners):
            listener = running.listener()
            if "intake" in settings:
                listener.send(listener.step(), [("buds", "cans")[number % 2], "none"])
            listener.take()
        pages.append(ReportPage(owner, held(lab, running.folder)))
        return [each.load() for each in pages][-1], running  # The others can now pool with it.

    return make


def assert_same_numbers(page, out):
    ours = page.files()
    tables = [path.name for path in out.glob("*.csv")]
    assert "pairs.csv" in tables and sorted(tables) == sorted(n for n in ours if n.endswith(".csv"))
    for name in [*tables, "table.tex"]:
        assert ours[name] == (out / name).read_bytes(), name
    theirs = json.loads((out / "results.json").read_bytes())
    assert json.loads(ours["results.json"]) | {"notes": []} == theirs | {"notes": []}


def test_sections_are_reported_together_or_one_is_pooled(rated, tmp_path):
    sections = [{"name": "one"}, {"name": "two", "method": "ab"}]
    page, running = rated(sections=sections)
    other, _ = rated("second")
    page.make()
    mos_app.report(running.folder, tmp_path / "all")
    for name in ("one/pairs.csv", "two/ratings.csv", "routes.csv"):
        assert page.files()[name] == (tmp_path / "all" / name).read_bytes()
    page.make(pool=other.study.key)
    assert "Choose the section to pool under “Section”" in page.text("#failed")
    page.make(pool=other.study.key, section="one")
    mos_app.report([running.folder, other.study.folder], tmp_path / "out", section="one")
    assert_same_numbers(page, tmp_path / "out")


def test_the_numbers_are_those_of_the_command_with_the_same_options(rated, tmp_path):
    page, running = rated(listeners=4, items=4, intake=INTAKE)
    other, _ = rated("second", items=4)
    scores = "item,system,pesq,zeta\n" + "".join(
        f"hiddenitem{n},secret{name},{1.1 + k + n * n / 17},{(k * 7 + n * 3) % 5 + 0.25}\n"
        for n in range(4)
        for k, name in enumerate(("alpha", "beta", "gamma"))
    )
    people = "listener,hearing\n" + "".join(f"first/L00{n},{'ab'[n > 2]}\n" for n in range(1, 5))
    assert page.offered("by") == ["device", "study"]
    page.upload({"noises.csv": NOISES, "scores.csv": scores, "people.csv": people})
    page.press(
        "#save-uses", {"noises.csv": "items", "scores.csv": "scores", "people.csv": "listeners"}
    )
    assert page.offered("by") == ["device", "noise", "hearing", "study"]

    same = {
        "by": ["device", "noise", "hearing", "study"],
        "title": "Both",
        "against": "secretbeta",
        "not_worse_than": "secretbeta",
        "screen": ["variance"],
        "without_systems": ["secretalpha"],
    }
    page.make(**same, pool=other.study.key, margin="0,4", zeta="lower")
    uploads = running.folder / "uploads"
    mos_app.report(
        [running.folder, other.study.folder],
        tmp_path / "out",
        **same,
        margin=0.4,
        lower_is_better=["zeta"],
        items=uploads / "noises.csv",
        scores=uploads / "scores.csv",
        listeners=uploads / "people.csv",
    )
    assert_same_numbers(page, tmp_path / "out")
    assert {"by-device.csv", "by-hearing.csv", "objective-files.csv"} <= set(page.files())
    assert not any(str(tmp_path).encode() in each for each in page.files().values())
    before = page.files()["pairs.csv"]
    assert page.make().files()["pairs.csv"] == before  # The form shows the choices that were kept.


def test_objective_scores_can_be_turned_off(rated):
    page, _ = rated(reference="../clean", listeners=1)
    assert "objective-files.csv" in page.make().files()
    assert "objective-files.csv" not in page.make(objective=[]).files()
    assert not page.soup.select_one("[name=objective]").has_attr("checked")


def test_the_table_that_the_settings_name_gives_breakdowns(rated):
    page, running = rated(listeners=2, items=4)
    (running.folder / "noises.csv").write_text(NOISES)
    edit(running.folder, items="noises.csv")
    assert page.load().offered("by") == ["noise"]
    assert "by-noise.csv" in page.make(by="noise").files()


def test_edits_that_were_not_applied_are_ignored_even_if_they_break_the_file(rated):
    page, running = rated(title="As applied")
    edit(running.folder, title="Not applied", against="secretbeta")
    first = page.make().files()
    assert json.loads(first["results.json"])["title"] == "As applied"
    assert len(first["pairs.csv"].splitlines()) == 1 + 3
    (running.folder / "study.toml").write_text("systems = [")
    assert page.make().files()["pairs.csv"] == first["pairs.csv"]


def test_a_change_in_any_pooled_study_outdates_the_report(rated):
    (page, ours), (other, theirs) = rated(), rated("second", listeners=3)
    changes = {
        "exclusion": lambda: theirs.study.exclude("L002", "noisy room"),
        "amendment": lambda: (edit(theirs.folder, title="New"), theirs.study.amend("A title")),
        "withdrawal": lambda: theirs.study.erase("L001"),
        "own exclusion": lambda: ours.study.exclude("L002", "noisy room"),
    }
    for name, change in changes.items():
        assert page.make(pool=other.study.key).is_offered, name
        change()
        assert not page.is_offered, name
    assert "out of date" in page.text("#state")

    assert "lacks" not in page.make().text("#state")
    theirs.listener().take(2)
    ours.listener().take(1)
    assert page.is_offered and "lacks the latest 3 ratings" in page.text("#state")


def kept_ratings(folder):
    path = folder / PAGE_REPORT / "result"
    archive = path.read_bytes().partition(b"\n")[2] if path.exists() else b""
    return archive and zipfile.ZipFile(io.BytesIO(archive)).read("ratings.csv")


def test_a_withdrawal_reaches_pooled_reports_after_a_renaming_and_with_no_lab(rated, lab):
    (page, ours), (other, theirs), (third, _) = rated(), rated("second"), rated("third")
    page.make(pool=other.study.key)
    third.make()
    assert b"second/L001" in kept_ratings(ours.folder)
    lab.close()
    ours.study.close()
    renamed = ours.folder.rename(ours.folder.with_name("renamed"))
    Study.open(theirs.folder).erase("L001")
    assert not kept_ratings(renamed) and kept_ratings(third.study.folder)


def test_a_withdrawal_while_the_report_is_made_leaves_nothing(rated, monkeypatch):
    (page, ours), (other, theirs) = rated(), rated("second")
    analyse = making.report_on
    monkeypatch.setattr(
        making, "report_on", lambda *a, **k: (theirs.study.erase(1), analyse(*a, **k))[1]
    )
    assert not page.make(pool=other.study.key).is_offered
    assert "out of date" in page.text("#state") and not kept_ratings(ours.folder)


def test_a_withdrawal_deletes_the_uploaded_table_of_listeners(lab, rated, owner):
    page, running = rated(listeners=4)
    people = "listener,town\n" + "".join(f"L00{n},secrettown{n % 2}\n" for n in range(1, 5))
    page.upload({"people.csv": people, "noises.csv": NOISES})
    page.press("#save-uses", {"people.csv": "listeners"}).make(by="town")
    owner.post(at(page.study, "backups"))
    finished(page.study)
    assert len(files_holding(running.folder, "secrettown")) >= 2
    key = owner.post(at(page.study, "duplicate"), name="Second").location.split("/")[-2]
    assert list(finished(lab._studies.with_key(key)).folder.rglob("noises.csv"))
    running.study.erase("L001")
    assert not files_holding(running.folder.parent, "secrettown")
    assert "noises.csv" in page.load().text("#tables") and "people.csv" not in page.text("#tables")


@pytest.mark.parametrize("fails", [False, True])
def test_a_pooled_report_is_hidden_from_whoever_cannot_open_every_study(rated, owner, fails):
    page, _ = rated()
    systems = {"secretalpha": 0, "privatesystem": 20}
    other, _ = rated(
        "privatestudy",
        systems=systems,
        method="mushra" if fails else "acr",
        **({"reference": "../clean"} if fails else {}),
    )
    colleague = owner.invite("colleague")
    for each in (page, other):
        owner.post(at(each.study, "sharing"), person=colleague.id)
    theirs = ReportPage(colleague, page.study).load().make(pool=other.study.key)
    theirs.make(without_systems="privatesystem", title="privatetitle")
    assert theirs.is_offered != fails and "privatestudy" in theirs.text(
        "#state" if fails else "#pool"
    )

    owner.post(at(other.study, "sharing"))
    assert not theirs.is_offered and "cannot open" in theirs.text("#withheld")
    assert "private" not in theirs.html and other.study.key not in theirs.html
    assert colleague.post(at(page.study, "report"), pool=other.study.key).status_code == 404
    for name in ("report.zip", "report.html"):
        reply = colleague.get(f"/{page.study.address}/experimenter/{name}")
        assert reply.location == at(page.study, "report")
    assert page.is_offered != fails
    assert not any(b"private" in each for each in theirs.make().files().values())


def test_a_new_study_in_the_folder_of_a_pooled_one_gives_no_access(rated, owner, lab):
    page, _ = rated()
    private = ReportPage(owner, owner.create("private", "ratings")).load()
    private.upload({"r.csv": "listener,item,system,score\nP1,a,privatesystem,1\nP1,a,x,5\n"})
    page.load().make(pool=private.study.key).make(without_systems="privatesystem")
    owner.post(at(private.study, "delete"))
    colleague = owner.invite("colleague")
    owner.post(at(page.study, "sharing"), person=colleague.id)
    assert colleague.create("private", "ratings").key == private.study.key
    theirs = ReportPage(colleague, page.study)
    assert not theirs.is_offered and "privatesystem" not in theirs.html


def test_the_overview_leads_here_and_both_warn_against_peeking(rated, owner):
    page, _ = rated(listeners=0)
    overview = owner.get(f"/{page.study.address}/experimenter/").text
    assert f'href="{at(page.study, "report")}">Make the report' in overview
    assert "fix the number of listeners first" in page.text("#peeking")
    assert "has no ratings yet. Open it to listeners on the page Run." in page.make().text("#state")


def test_scores_stay_folded_while_listeners_come(rated, owner):
    page, running = rated()
    assert not page.make().soup.select_one("#reader details").has_attr("open")
    framed = owner.get(at(page.study, "report/framed"))
    assert "sandbox" in framed.headers["Content-Security-Policy"]
    running.study.set_state("closed")
    assert page.load().make().soup.select_one("#reader details").has_attr("open")


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"margin": "a lot"}, "is not a number"),
        ({"margin": "0"}, "above zero"),
        ({"not_worse_than": "secretbeta"}, "needs a margin"),
        ({"screen": ["none", "gold"]}, "cannot go with a rule"),
    ],
)
def test_a_refused_form_keeps_what_was_typed(rated, choices, message):
    page, _ = rated(listeners=0)
    page.make(title="<b>Mine</b>", **choices)
    assert page.status == 400 and message in page.text("#refusal")
    assert page.soup.select_one("#title")["value"] == "<b>Mine</b>"


def test_a_draft_has_nothing_to_report(owner):
    draft = owner.create("draft")
    assert "No ratings yet" in ReportPage(owner, draft).load().text()
    assert owner.post(at(draft, "report")).status_code == 409
    assert owner.get(at(draft, "report.zip")).status_code == 303
