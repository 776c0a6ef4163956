"""Objective scores of audio: the call behind `mos score`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mos_analysis.names import as_names
from mos_analysis.objective.recognition import recognised
from mos_analysis.outcomes.sentences import shared_sentences
from mos_analysis.phrases import counted, listing
from mos_analysis.ratings import sentences_table
from mos_analysis.score_analysis import ScoreAnalysis, analyse_scores
from mos_analysis.shared_sentences import SENTENCE
from mos_app.batch.cache import CACHE_FOLDER
from mos_app.batch.reference_check import doubt_about_reference, rows_of_scores
from mos_app.batch.score import ScoringOptions, files_to_score, metrics_to_compute
from mos_app.errors import UserError
from mos_app.importers.transcripts import read_transcripts
from mos_app.io.audio.names import item_name
from mos_app.io.outputs import claimed_file
from mos_app.io.tables.formats import Display, to_csv, to_text
from mos_app.io.terminal import say
from mos_app.reporting.costs import with_costs
from mos_app.reporting.objective_part import channel_sentences, score_caveats
from mos_app.reporting.objective_tables import improvements_table, means_table, pairs_table
from mos_app.reporting.score_caveats import borrowed_delay_sentences, reference_copy_sentences
from mos_app.results.costs import cost_columns, cost_tables
from mos_app.sources.costs import Cost, costs_of
from mos_app.sources.location import StrPath
from mos_app.sources.selection import summary
from mos_app.sources.sentences import (
    shared_in,
    stated_sentences,
    with_known_sentences,
    written_evidence,
)

from .arguments import (
    Paths,
    expanded,
    optional_location,
    output_file,
    public_call,
    system_locations,
)
from .tabular_result import TabularResult, html_paragraph, html_table

MOST_PROBLEMS_LISTED = 10


@dataclass(frozen=True, repr=False, eq=False)
class ScoredAudio(TabularResult):
    """The objective scores that `score` computed.

    Attributes
    ----------
    files : pandas.DataFrame
        One row for each system and item, as in the CSV file: the metrics, the delay, any
        ``problem`` with the file, and the item's attributes. If items share a ``sentence``, that is
        one of them.
    analysis : mos_analysis.ScoreAnalysis
        The means of the systems and their paired comparisons.
    path : pathlib.Path or None
        The CSV file, if one was written.
    """

    files: pd.DataFrame
    analysis: ScoreAnalysis
    path: Path | None
    _scores: pd.DataFrame  # `files` without the attributes, which may be named like any column
    _costs: Mapping[str, Cost]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the scores and their analysis as tables.

        Returns
        -------
        dict of str to pandas.DataFrame
            The tables ``"files"``, ``"systems"`` (means), ``"pairs"`` (paired tests) and
            ``"worst"`` (each system's worst files). If `enhance` has measured any system, also
            ``"costs"``.
        """
        names = ("systems", "pairs", "worst")
        tables = {name: getattr(self.analysis, name) for name in names}
        return {"files": self.files} | tables | cost_tables(self._costs)

    def describe(self) -> str:
        """Return the tables and warnings that ``mos score`` prints.

        Returns
        -------
        str
            Plain text of several lines.
        """
        tables = [f"\n{to_text(each)}\n{each.caption}" for each in self._displays()]
        return "\n".join([*tables, *self._remarks()]).removeprefix("\n")

    def _summary(self) -> str:
        systems, items = (
            counted(self._scores[name].nunique(), name) for name in ("system", "item")
        )
        problems = int((self._scores["problem"] != "").sum())
        warning = f"; {counted(problems, 'file')} with a problem" if problems else ""
        if withheld := self.analysis.withheld:
            warning += f"; withheld: {listing(withheld.metrics)}"
        return f"{systems}, {items}; {listing(self.analysis.metrics) or 'no metric'}{warning}"

    def _html_body(self) -> str:
        tables = "".join(
            html_table(pd.DataFrame(each.rows, columns=each.headers)) + html_paragraph(each.caption)
            for each in self._displays()
        )
        return tables + html_paragraph("\n".join(self._remarks()).strip())

    def _displays(self) -> list[Display]:
        analysis = self.analysis
        if not analysis.metrics:
            return []
        tables = [with_costs(means_table(analysis), self._costs), pairs_table(analysis)]
        tables += [improvements_table(analysis)] if len(analysis.improvements) else []
        return [each for each in tables if each.rows]

    def _remarks(self) -> list[str]:
        """Return the lines that warn about the scores. Each paragraph starts with a line break."""
        lines = [*channel_sentences(self._scores), *borrowed_delay_sentences(self._scores)]
        caveats = [
            str(self.analysis.withheld or ""),
            *reference_copy_sentences(self._scores),
            shared_sentences(self.analysis.items) if self.analysis.metrics else "",
            *score_caveats(self.analysis, self._scores),
        ]
        lines += [f"\n{caveat}" for caveat in caveats if caveat]
        problems = self._scores[self._scores["problem"] != ""]
        if len(problems):
            lines.append(f"\n{counted(len(problems), 'file')} with a problem:")
        for row in problems.head(MOST_PROBLEMS_LISTED).itertuples():
            lines.append(f"  {row.system}/{row.item}: {row.problem}")
        if len(problems) > MOST_PROBLEMS_LISTED:
            lines.append("  The others are named in the problem column.")
        return lines


@public_call
def score(
    systems: Paths,
    reference: StrPath | None = None,
    *,
    unprocessed: StrPath | None = None,
    reference_is_clean: bool = False,
    out: StrPath | None = None,
    metrics: str | Iterable[str] = (),
    transcripts: StrPath | Mapping[str, str] | None = None,
    language: str | None = None,
    common_items: bool = False,
    missing_as_failure: bool = False,
    mix_down: bool = False,
    cache: StrPath | None = None,
    dask: str | None = None,
) -> ScoredAudio:
    """Compute objective scores for the audio of each system, and compare the systems.

    A file that cannot be scored does not stop the run. Its row says why, in the ``problem`` column.
    Items that are versions of one sentence, such as those with the same reference recording or
    transcript, count as one piece of evidence in the intervals and tests.

    Parameters
    ----------
    systems : str, path, list or dict
        The audio of the systems, as a list or as a dict by name. Each entry is a folder, a pattern
        such as ``"demo/{item}/{system}.wav"``, a table with the columns system, item and path, or
        a Kaldi ``wav.scp``.
    reference : str or path, optional
        Clean recordings of the same items. With these, PESQ, STOI, ESTOI and SI-SDR are computed.
        If they look noisier than a system's outputs, those columns stay empty, and
        ``analysis.withheld`` says why.
    unprocessed : str or path, optional
        The noisy recordings that the systems were given. They are scored as a system, over which
        the others' improvements are given. No metric takes them for clean speech.
    reference_is_clean : bool, default False
        Score against the reference even if it looks noisier than the outputs.
    out : str or path, optional
        A CSV file for the per-file scores. By default, no file is written.
    metrics : str or list of str, optional
        Further metrics, such as ``"composite"``, ``"speaker_similarity"``, ``"cer"`` or the name of
        a plug-in. ``"dnsmos"``, ``"distill_mos"`` and ``"plcmos"`` need no reference.
    transcripts : str, path or dict, optional
        What is said in each item, for a recogniser's word accuracy: a folder of text files, a
        table, or a dict by item. Without them, ``"word_accuracy"`` and ``"cer"`` compare with what
        the recogniser hears in the reference, in columns that end in ``_vs_reference``.
    language : str, optional
        The language of the speech, such as ``"ko"`` or ``"Korean"``, for a recogniser. By default,
        it is detected once, from the references if there are any.
    common_items : bool, default False
        Leave out the items that some system lacks. By default, a missing file is an error.
    missing_as_failure : bool, default False
        Count a missing file as the worst score instead.
    mix_down : bool, default False
        Score the mean of a file's channels, instead of each channel.
    cache : str or path, optional
        A folder that stores the scores, so that a second run skips the files that have not
        changed. The default is ``.mos-cache`` beside `out`. Without either, nothing is stored.
    dask : str, optional
        The address of a Dask scheduler to run on. By default, all cores of this machine are used.

    Returns
    -------
    ScoredAudio
        The per-file table in ``files``, and the comparison of the systems in ``analysis``.

    Raises
    ------
    UserError
        If the audio cannot be found or matched up, a metric is not available, or `out` would
        replace a file that this call did not write.

    Examples
    --------
    >>> from importlib.resources import files
    >>> import mos_app
    >>> speech = files("mos_data") / "speech"  # synthetic speech
    >>> clean, talker = speech / "*-male-1.flac", speech / "synthetic-female-2.flac"
    >>> mixed = mos_app.mix(clean, talker, snr=[0, 10], out="set")
    >>> scores = mos_app.score({"noisy": mixed.air}, reference=mixed.clean)
    >>> scores
    <ScoredAudio: 1 system, 2 items; pesq_wb, stoi, estoi, si_sdr>
    >>> list(scores.tables())
    ['files', 'systems', 'pairs', 'worst']
    """
    if common_items and missing_as_failure:
        raise UserError("Give `common_items` or `missing_as_failure`, not both.")
    path = output_file(out)
    outputs = path and claimed_file(path, "score")
    texts = _transcripts(transcripts)
    manifest = files_to_score(
        system_locations(systems),
        optional_location(reference),
        texts,
        unprocessed=optional_location(unprocessed),
        common_items=common_items,
        missing_as_failure=missing_as_failure,
    )
    names = metrics_to_compute(manifest.reference, as_names(metrics), bool(texts))
    if language and not recognised(names):
        raise UserError(
            '`language` is for a recogniser. Give `metrics="cer"` too, or leave it out.'
        )
    stated = stated_sentences(manifest.attributes)
    manifest = with_known_sentences(manifest, written_evidence(manifest, texts), manifest.reference)
    say("\n".join(summary(manifest)))
    cache_folder = expanded(cache) if cache else path and path.parent / CACHE_FOLDER
    rows = rows_of_scores(
        manifest,
        names,
        "" if reference_is_clean else doubt_about_reference(manifest, cache_folder),
        ScoringOptions(texts, language, cache_folder=cache_folder, cluster=dask, mix_down=mix_down),
    )
    scores = pd.DataFrame(rows)
    attributes = pd.DataFrame([manifest.attributes.get(item, {}) for item in scores["item"]])
    if not (shared_in(manifest) or stated):
        attributes = attributes.drop(columns=SENTENCE)  # It would only repeat the item.
    files = scores.join(attributes.drop(columns=list(scores), errors="ignore"))
    costs = costs_of(manifest)
    files = files.assign(**cost_columns(files["system"], costs))
    if path and outputs:
        outputs.write(path, to_csv(files))
    analysis = analyse_scores(scores, items=sentences_table(shared_in(manifest)))
    return ScoredAudio(files, analysis, path, scores, costs)


def _transcripts(given: StrPath | Mapping[str, str] | None) -> dict[str, str]:
    if isinstance(given, Mapping):
        return {item_name(str(item)): text for item, text in given.items()}
    return {} if given is None else read_transcripts(expanded(given))
