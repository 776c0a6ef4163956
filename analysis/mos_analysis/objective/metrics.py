"""The objective metrics, by the names of their columns.

Other packages add theirs under the entry point group `mos_app.metrics`.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import PackageNotFoundError, entry_points, version
from typing import Literal

from mos_analysis.errors import AnalysisError
from mos_analysis.names import Names, as_names
from mos_analysis.phrases import joined

from .composite import REGRESSIONS, composite
from .directions import Direction
from .distill_mos_metric import distill_mos
from .dnsmos_metric import dnsmos
from .pesq_metric import pesq_nb, pesq_raw, pesq_wb
from .plcmos_metric import plcmos
from .ratios import CEILING_DB, log_spectral_distance, segmental_snr, si_sdr
from .recognition import AGAINST_REFERENCE, CER, RECOGNISED
from .signals import Signals
from .speaker_metric import speaker_similarity
from .stoi_metric import estoi, stoi


@dataclass(frozen=True)
class Metric:
    """An objective metric, with what is needed to compute, summarise and cite it.

    To add your own, publish one under the entry point group ``mos_app.metrics``. The entry's name
    becomes its column. The parameters are also the attributes.

    Parameters
    ----------
    label : str
        The name that tables and figures show.
    compute : callable
        A function that takes `Signals` and returns the score. It may raise `Unscorable`.
    worst, best : float
        The ends of the scale, whose order gives the direction. A file that fails counts as
        `worst`. Both are NaN if the direction is unknown.
    needs : {"reference", "transcript", "nothing"}, default "reference"
        What the metric needs besides the output.
    decimals : int, default 3
        The number of decimals that reports print.
    bounded : bool, default True
        False if a score can be worse than `worst`.
    variant : str, optional
        The details that a paper should state, such as the standard that is followed.
    engine : str, optional
        The package that computes the metric. Reports cite its version.
    extra : str, optional
        The extra of mos-app that installs the engine.
    version : str, default "1"
        The version of the computation. Changing it discards cached scores.
    aligned : bool, default True
        False if the metric uses the reference but not its timing. It is then given both signals
        whole, and a delay that is unknown or that changes casts no doubt on its scores.
    caption : str, optional
        Sentences that go under each paper's table that shows the metric.
    extreme : float, optional
        If the metric is not `bounded`, the value beyond `worst` that no score can pass.

    Examples
    --------
    >>> peak = Metric("Peak", lambda s: abs(s.output).max(), worst=1, best=0, needs="nothing")
    >>> peak.is_lower_better, peak.limits
    (True, [0, 1])
    """

    label: str
    compute: Callable[[Signals], float] = field(repr=False)
    worst: float
    best: float
    needs: Literal["reference", "transcript", "nothing"] = "reference"
    decimals: int = 3
    bounded: bool = True
    variant: str = ""
    engine: str = ""
    extra: str = ""
    version: str = "1"
    aligned: bool = True
    caption: str = ""
    extreme: float | None = None

    def cited(self, with_engine: bool = True) -> str:
        """Return the metric's name as a paper should give it.

        Parameters
        ----------
        with_engine : bool, default True
            Whether to add the variant and the installed engine's version. Give False for scores
            from elsewhere, which another engine may have computed.

        Returns
        -------
        str
            The label, followed by any details in brackets.
        """
        if not with_engine:
            return self.label
        engine = self.engine and f"{self.engine} {self.engine_version}"
        details = "; ".join(filter(None, [self.variant, engine]))
        return f"{self.label} ({details})" if details else self.label

    @property
    def direction(self) -> Direction:
        """Whether lower or higher scores are better, or that this is unknown."""
        return Direction(int(self.best > self.worst) - int(self.best < self.worst))

    @property
    def needs_alignment(self) -> bool:
        """Whether the output has to line up with a reference in time."""
        return self.needs == "reference" and self.aligned

    @property
    def is_installed(self) -> bool:
        """Whether the metric needs no extra, or its engine is installed."""
        return not self.extra or bool(self.engine_version)

    @property
    def is_lower_better(self) -> bool:
        """Whether lower scores are known to be better."""
        return self.direction is Direction.LOWER

    @property
    def limits(self) -> list[float]:
        """The lowest and the highest value that a score can have."""
        if not self.direction:
            return [-math.inf, math.inf]
        extreme = -self.direction * math.inf if self.extreme is None else self.extreme
        return sorted([self.worst if self.bounded else extreme, self.best])

    @property
    def engine_version(self) -> str:
        """The installed version of the engine, or "" if there is none."""
        try:
            return version(self.engine) if self.engine else ""
        except PackageNotFoundError:
            return ""


def _recognition_metric(name: str) -> Metric:
    """Describe one of the metrics that a speech recogniser gives."""
    kind = RECOGNISED[name]
    label = "Capped CER" if kind.by_character else "Word accuracy"
    label += " vs. recognised reference" * kind.against_reference
    sentences = []
    if kind.against_reference:
        sentences.append(
            "It is measured against what the recogniser hears in the reference, not against a "
            "transcript."
        )
    if kind.by_character:
        sentences.append(
            "This character error rate is pooled over all characters but spaces and punctuation, "
            "and each file's errors are capped at the number of characters said."
        )
    elif kind.against_reference:
        sentences.append("A file with more errors than words counts as 0.")
    worst, best = (100.0, 0.0) if kind.by_character else (0.0, 100.0)
    return Metric(
        f"{label} (%)",
        kind,
        worst,
        best,
        "reference" if kind.against_reference else "transcript",
        1,
        bounded=kind.by_character or kind.against_reference,
        engine="transformers",
        extra="asr",
        aligned=False,
        caption=" ".join(sentences),
    )


METRICS = {
    "pesq_wb": Metric(
        "PESQ-wb", pesq_wb, 1.0, 4.65, variant="ITU-T P.862.2 without Corrigendum 2", engine="pesq"
    ),
    "pesq_nb": Metric(
        "PESQ-nb", pesq_nb, 1.0, 4.55, variant="ITU-T P.862 with the P.862.1 mapping", engine="pesq"
    ),
    "pesq_raw": Metric(
        "PESQ-raw", pesq_raw, -0.5, 4.5, variant="ITU-T P.862, unmapped", engine="pesq"
    ),
    "stoi": Metric(
        "STOI",
        stoi,
        0.0,
        1.0,
        bounded=False,
        extreme=-1.0,
        variant="as pystoi computes it",
    ),
    "estoi": Metric("eSTOI", estoi, 0.0, 1.0, bounded=False, extreme=-1.0, version="2"),
    **{
        scale: Metric(
            scale.upper(),
            partial(composite, scale=scale),
            1.0,
            5.0,
            decimals=2,
            variant="Hu and Loizou, 2008",
            engine="pesq",
        )
        for scale in REGRESSIONS
    },
    "si_sdr": Metric(
        "SI-SDR (dB)", si_sdr, -30.0, 100.0, decimals=1, bounded=False, extreme=-CEILING_DB
    ),
    "seg_snr": Metric("Segmental SNR (dB)", segmental_snr, -10.0, 35.0, decimals=1),
    "lsd": Metric(
        "Log-spectral distance (dB)", log_spectral_distance, 50.0, 0.0, bounded=False, decimals=1
    ),
    **{
        f"dnsmos_{scale}": Metric(
            f"DNSMOS {scale.upper()}",
            partial(dnsmos, scale=scale),
            1.0,
            5.0,
            "nothing",
            2,
            variant="P.835, at -26 dBov",
            engine="speechmos",
            extra="dnsmos",
        )
        for scale in ("sig", "bak", "ovrl")
    },
    "distill_mos": Metric(
        "Distill-MOS", distill_mos, 1.0, 5.0, "nothing", 2, engine="distillmos", extra="distillmos"
    ),
    "plcmos": Metric(
        "PLCMOS",
        plcmos,
        1.0,
        5.0,
        "nothing",
        2,
        variant="version 2, with 15 fixed raters",
        engine="speechmos",
        extra="plcmos",
    ),
    "speaker_similarity": Metric(
        "Speaker similarity",
        speaker_similarity,
        0.0,
        1.0,
        variant="cosine of GE2E embeddings, at -30 dBFS",
        engine="resemblyzer",
        extra="speaker",
        aligned=False,
    ),
    **{name: _recognition_metric(name) for name in RECOGNISED},
}
METRICS |= {each.name: each.load() for each in entry_points(group="mos_app.metrics")}
METRIC_SETS = {
    "dnsmos": ["dnsmos_sig", "dnsmos_bak", "dnsmos_ovrl"],
    "composite": list(REGRESSIONS),
    "distillmos": ["distill_mos"],
    "speaker": ["speaker_similarity"],
    "cer": [CER],
}


def default_metrics(reference_rates: Iterable[int]) -> list[str]:
    """Return the default metrics, with the PESQ variants that suit the references' rates."""
    pesq = {"pesq_wb" if rate >= 16000 else "pesq_nb" for rate in reference_rates} or {"pesq_wb"}
    return [*sorted(pesq, reverse=True), "stoi", "estoi", "si_sdr"]


def find_metrics(names: Names, against_reference: bool = False) -> list[str]:
    """Return the columns for the metrics and sets of metrics that a user named.

    With `against_reference`, a metric that needs a transcript gives way to its form that needs the
    reference. It raises AnalysisError for a name that is unknown, or whose engine is not installed.
    """
    spelt = (name.lower().replace("-", "_") for name in as_names(names))
    columns = [each for name in spelt for each in METRIC_SETS.get(name, [name])]
    for name in columns:
        if name not in METRICS:
            raise AnalysisError(
                f"There is no metric {name!r}. Use: {', '.join([*METRICS, *METRIC_SETS])}."
            )
        if not METRICS[name].is_installed:
            raise AnalysisError(f"{name} needs an extra: {_installation([name])}.")
    stand_ins = AGAINST_REFERENCE if against_reference else {}
    return list(dict.fromkeys(stand_ins.get(name, name) for name in columns))


def metrics_without_reference() -> str:
    """Say which metrics can run with no reference, and how to install those that are missing."""
    sets = {short: names for short, names in METRIC_SETS.items() if len(names) > 1}
    asked_as = {CER: "cer"} | {name: short for short, names in sets.items() for name in names}
    free, with_transcripts = (
        {asked_as.get(name, name): name for name, each in METRICS.items() if each.needs == needs}
        for needs in ("nothing", "transcript")
    )
    text = (
        f"These metrics need no reference: {joined(list(free))}. These need only transcripts: "
        f"{joined(list(with_transcripts))}."
    )
    usable = free | with_transcripts
    if missing := [short for short, name in usable.items() if not METRICS[name].is_installed]:
        how = _installation(usable[short] for short in missing)
        return f"{text} To install {joined(missing)}, run {how}."
    return f"{text} All are installed."


def _installation(names: Iterable[str]) -> str:
    extras = dict.fromkeys(METRICS[name].extra for name in names)
    return f'pip install ".[{",".join(extras)}]" in the mos-app folder'
