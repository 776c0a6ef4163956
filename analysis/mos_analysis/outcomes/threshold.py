"""The base of outcomes that reduce a listener's trials of a system to one value."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mos_analysis.attributes import numeric_level
from mos_analysis.errors import AnalysisError
from mos_analysis.export_columns import LINEUP, STUDY
from mos_analysis.formatting import BLANK, number
from mos_analysis.inference.estimates import UNBOUNDED
from mos_analysis.phrases import counted, listing
from mos_analysis.scales import Scale
from mos_analysis.shared_sentences import SENTENCE, sentences_in
from mos_analysis.system_statistics import SystemStatistics
from mos_analysis.variances import Variances

from . import sentences
from .outcome import DetailSection, Outcome

TRACK = ["listener", "system"]
HAS_GAP = "track_has_gap"
THRESHOLDS = "thresholds"  # the name of the table that lists every track
# The flags of the tracks that are left out of the means.
OFF_HARD_END, OFF_EASY_END = "off the hard end", "off the easy end"
TOO_SHORT, NO_THRESHOLD = "too short", "no threshold"
MOST_OFF_RANGE = 1 / 3  # times the square root of a system's tracks, for it to have an interval
MOST_NAMED = 8  # systems in one sentence


@dataclass(frozen=True, eq=False)
class Track:
    """One listener's trials of one system in one study, in order.

    `flag` says why it is left out, if it is.
    """

    levels: np.ndarray
    scores: np.ndarray
    sentences: np.ndarray
    flag: str
    study: str = ""


class Threshold(Outcome):
    """The level at which a listener begins to answer rightly, from an adaptive track.

    A subclass names the level in `item_attributes`, and implements `threshold`. The systems are
    then compared on the listeners' thresholds, of which a lower one is better.

    Attributes
    ----------
    fewest_trials : int
        A track with fewer trials is flagged as too short, and is left out.
    """

    scale = (0.0, 1.0)
    name = "Threshold"
    description = "trials of adaptive tracks"
    higher_is_better = False
    has_mean_per_clip = False
    observations_name = "thresholds"
    observation_columns = ("track",)
    is_predicted_by_metrics = False
    fewest_trials = 1

    def threshold(self, track: pd.DataFrame) -> float:
        """Estimate one listener's threshold for one system.

        Parameters
        ----------
        track : pandas.DataFrame
            The listener's trials in order, with `score` and a numeric column for each of the
            `item_attributes`.

        Returns
        -------
        float
            The threshold. It is -inf or inf if the track ran off the hard or the easy end of the
            levels, and NaN if it shows none for another reason. The report flags such tracks.
        """
        raise NotImplementedError

    @property
    def limits(self) -> Scale:
        """The range of a threshold, which the scale of the answers does not bound."""
        return UNBOUNDED

    def listener_score(self, ratings: pd.DataFrame) -> float:
        """Return the mean threshold of a listener's tracks, or NaN if one of them shows none."""
        items = ratings.drop_duplicates("item")
        return float(self.observations(ratings, items)["score"].mean(skipna=False))

    def listener_limits(self, items: pd.DataFrame | None = None) -> Scale:
        """Return the range of the items' levels, outside which no track finds a threshold."""
        if items is None or not self.item_attributes:
            return self.limits
        levels = _level(self.item_attributes[0], items, items)
        return float(levels.min()), float(levels.max())

    def allow_for_left_out(self, table: pd.DataFrame, left_out: pd.DataFrame) -> pd.DataFrame:
        """Mark the tracks that lack a trial, whose later levels followed from its answer."""
        keys = _track_keys(table)
        own, broken = (pd.MultiIndex.from_frame(rows[keys]) for rows in (table, left_out))
        return table.assign(**{HAS_GAP: own.isin(broken)})

    def observations(self, table: pd.DataFrame, items: pd.DataFrame | None) -> pd.DataFrame:
        """Return one row for each track, with the threshold as its score."""
        if not self.item_attributes:
            raise AnalysisError(f"{type(self).__name__} must name its level in `item_attributes`.")
        levels = {name: _level(name, table, items) for name in self.item_attributes}
        shared_by = sentences_in(items)
        sentence = [shared_by.get(name, name) for name in table["item"].astype(str)]
        table = table.assign(**levels, **{SENTENCE: sentence})
        if "position" in table:
            table = table.sort_values("position", kind="stable")
        shared = [name for name in ("listener", "system", STUDY, LINEUP) if name in table]
        by_track = table.groupby(_track_keys(table), dropna=False)
        found = [self._reduced(trials) for _, trials in by_track]
        rows = by_track[shared].first().reset_index(drop=True).assign(item="")
        return rows.assign(score=[each[0] for each in found], track=[each[1] for each in found])

    def detail_tables(self, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """List every listener's threshold for every system, with the flag of any that has none."""
        tracks = table[TRACK].assign(
            trials=[len(each.levels) for each in table["track"]],
            threshold=table["score"],
            flag=[each.flag for each in table["track"]],
            excluded=table["excluded"],
        )
        if tracks.duplicated(TRACK).any():
            tracks[STUDY] = [each.study for each in table["track"]]
        return {THRESHOLDS: tracks}

    def margin_limit(self) -> tuple[float, str]:
        """Allow any margin, in the unit of the levels."""
        return math.inf, f"in {self.unit.strip() or 'the unit of the levels'}"

    def assumed_variances(self) -> tuple[Variances, str]:
        """Refuse, since the precision of a threshold depends on the adaptive procedure."""
        raise AnalysisError(
            "The power of an adaptive test cannot be planned. Choose the number of listeners "
            "yourself, and leave out the difference."
        )

    def pilot_variances(self, table: pd.DataFrame) -> Variances:
        """Refuse, as `assumed_variances` does."""
        return self.assumed_variances()[0]

    def test_phrase(self, scales: Sequence[str], has_method: bool) -> str:
        """Return nothing, since right and wrong answers have no scale to name."""
        return ""

    def main_findings(self, statistics: SystemStatistics) -> list[str]:
        """Name the best system, say what a threshold is, and count the tracks that show none."""
        unscored = self.unscored_findings(statistics.details)
        return [*super().main_findings(statistics), self.meaning, *unscored]

    def unscored_findings(self, details: Mapping[str, pd.DataFrame]) -> list[str]:
        """Say how many tracks of each system are left out and why, and how that biases its mean."""
        found = list(self._flag_sentences(_counted_tracks(details)))
        if biased := self.systems_without_interval(details):
            found.append(
                f"So many tracks of {listing(biased, MOST_NAMED)} ran off the range that the mean "
                "and its differences have no interval."
            )
        return found

    def systems_without_interval(self, details: Mapping[str, pd.DataFrame]) -> list[str]:
        """Name the systems that lost too many of their best or worst thresholds.

        Leaving out the k most extreme of n moves the mean by about 2 k / √n standard errors. The
        test against no difference still holds, since equal systems run off the range alike.
        """
        tracks = _counted_tracks(details)
        ran_off = tracks["flag"].isin([OFF_HARD_END, OFF_EASY_END]).groupby(tracks["system"])
        is_biased = ran_off.sum() > MOST_OFF_RANGE * np.sqrt(ran_off.size())
        return list(is_biased.index[is_biased & (ran_off.sum() < ran_off.size())])

    def detail_sections(self, statistics: SystemStatistics) -> list[DetailSection]:
        """Show each listener's thresholds, with a column for each system."""
        tracks = statistics.details[THRESHOLDS]
        numbers = [number(each, self.decimals) for each in tracks["threshold"]]
        cells = tracks.assign(
            text=tracks["flag"].where(tracks["flag"] != "", numbers),
            listener=tracks["listener"] + np.where(tracks["excluded"] != "", " (excluded)", ""),
        )
        # Someone who took several of the pooled studies has a threshold from each.
        cells = cells.groupby(TRACK)["text"].agg("; ".join).unstack()
        systems = list(dict.fromkeys([*statistics.ranked["system"], *cells]))
        table = cells[systems].fillna(BLANK).reset_index(names="Listener", allow_duplicates=True)
        caption = f"{self.heading} of each listener. Words stand for a track that is left out."
        if STUDY in tracks:
            caption += " Several values in a cell are from several studies: see thresholds.csv."
        return [DetailSection("Each listener's thresholds", table=table, caption=caption)]

    def inference_sentences(self, questions: Sequence[SystemStatistics]) -> list[str]:
        """Say that each listener's threshold is one observation."""
        if not sentences.methods_used(questions):
            return []
        correction = sentences.correction_phrase(questions)
        return [
            "Each listener's threshold for a system is one observation. Confidence intervals (95%) "
            "and tests come from a jackknife over listeners, and so hold for the items that were "
            "used.",
            f"The p values have {correction}." if correction else "",
        ]

    def _reduced(self, trials: pd.DataFrame) -> tuple[float, Track]:
        """Return a track's threshold, which is NaN if it is flagged, and the track itself."""
        value, flag = math.nan, TOO_SHORT
        if len(trials) >= self.fewest_trials:
            has_gap = HAS_GAP in trials and trials[HAS_GAP].any()
            value = math.nan if has_gap else self.threshold(trials)
            flags = {-math.inf: OFF_HARD_END, math.inf: OFF_EASY_END}
            flag = NO_THRESHOLD if math.isnan(value) else flags.get(value, "")
        levels, scores = (trials[n].to_numpy(float) for n in (self.item_attributes[0], "score"))
        study = str(trials[STUDY].iloc[0]) if STUDY in trials else ""
        track = Track(levels, scores, trials[SENTENCE].to_numpy(), flag, study)
        return math.nan if flag else value, track

    def _flag_sentences(self, tracks: pd.DataFrame) -> Iterator[str]:
        totals = tracks["system"].value_counts()
        texts = {
            OFF_HARD_END: (
                "Some tracks ran off the hard end of the range, and are left out: {}. Those are "
                "the best thresholds, so leaving them out biases that system's mean upwards, and "
                "makes it look worse than it is. Add harder levels."
            ),
            OFF_EASY_END: (
                "Some tracks ran off the easy end of the range, and are left out: {}. Those are "
                "the worst thresholds, so leaving them out biases that system's mean downwards, "
                "and makes it look better than it is. Add easier levels."
            ),
            TOO_SHORT: (
                f"Some tracks have fewer than {counted(self.fewest_trials, 'trial')}, and are left "
                "out: {}. If those listeners hear better or worse than the others, as when people "
                "give up a hard test, leaving them out biases that system's mean."
            ),
            NO_THRESHOLD: (
                "Some tracks show no threshold or lack a trial, and are left out: {}. If they ran "
                "off the range of levels, the means are biased towards its middle."
            ),
        }
        for flag, text in texts.items():
            counts = tracks["system"][tracks["flag"] == flag].value_counts()
            own = [f"{n:,} of {totals[name]:,} for {name}" for name, n in counts.items()]
            if own:
                yield text.format(listing(own, MOST_NAMED))
        if lost := sorted(set(totals.index) - set(tracks["system"][tracks["flag"] == ""])):
            yield f"No track is left for {listing(lost, MOST_NAMED)}."


def _track_keys(table: pd.DataFrame) -> list[str]:
    """Name the columns that tell tracks apart. A person starts a new track in each study."""
    return [*TRACK, STUDY] if STUDY in table else TRACK


def _counted_tracks(details: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return details[THRESHOLDS][details[THRESHOLDS]["excluded"] == ""]


def _level(attribute: str, table: pd.DataFrame, items: pd.DataFrame | None) -> pd.Series:
    """Return a numeric attribute of the items, for each rating."""
    if items is None or attribute not in items:
        raise AnalysisError(
            f"Thresholds need each item's {attribute}. Give an items table with it."
        )
    texts = table["item"].astype(str).map(items.astype({"item": str}).set_index("item")[attribute])
    levels = texts.astype(str).map(numeric_level).astype(float)
    if levels.isna().any():
        item = table["item"][levels.isna()].iloc[0]
        raise AnalysisError(f"The {attribute} of the item {item} is not a number. Correct it.")
    return levels
