"""The rating scale, as stated or as the scores show it."""

import pandas as pd

from .errors import AnalysisError

Scale = tuple[float, float]

VOTES: Scale = (-1.0, 1.0)  # for one of two systems, for the other, or a tie
USUAL_SCALES: tuple[Scale, ...] = ((1, 5), (0, 5), (-3, 3), (1, 7), (0, 10), (0, 100))
MAIN_SCALES = ((1, 5), (-3, 3), (0, 100))
FEW_STRAYS = 0.05  # the largest share of scores that may be typing slips


class OffScale(AnalysisError):
    """Some scores do not fit the `scale` that was stated, or that the others show."""

    def __init__(self, strays: pd.Series, scale: Scale) -> None:
        self.strays, self.scale = strays, scale
        more = f" and {len(strays) - 1:,} more are" if len(strays) > 1 else " is"
        self.fact = (
            f"The score {strays.iloc[0]:g} in row {strays.index[0]}{more} off the scale of "
            f"{scale[0]:g} to {scale[1]:g}."
        )
        super().__init__(f"{self.fact} Correct or drop such rows, or state another scale.")


def checked_scale(scores: pd.Series, stated: Scale | None = None) -> Scale:
    """Return the stated scale, or else the likely one. Raise OffScale if a score is outside it."""
    scale = stated or likely_scale(scores)
    if len(strays := scores[~scores.between(*scale)]):
        raise OffScale(strays, scale)
    return float(scale[0]), float(scale[1])


def likely_scale(scores: pd.Series) -> Scale:
    """Return the narrowest usual scale that holds all scores but typing slips and missing codes."""
    for scale in USUAL_SCALES:
        if _holds_all_but_strays(scores, scale):
            return scale
    raise AnalysisError(
        f"Scores run from {scores.min():g} to {scores.max():g}, which is no usual scale. "
        "State the scale."
    )


def _holds_all_but_strays(scores: pd.Series, scale: Scale) -> bool:
    """Say whether the scores outside a scale look like slips, or like a code such as 99."""
    inside = scores.between(*scale)
    strays, (low, high) = scores[~inside], scale
    if strays.empty:
        return True
    if scores[inside].nunique() < 3 and len(strays) >= inside.sum():
        return False
    # MUSHRA's 0 to 100 can hold a few low scores too, but then the others take many values.
    far = ~strays.between(low - (high - low) / 2, high + (high - low) / 2, inclusive="neither")
    codes = strays.nunique() == 1 or (far.all() and strays.nunique() <= 4 and inside.mean() > 0.5)
    slips = scale in MAIN_SCALES and len(strays) <= FEW_STRAYS * len(scores)
    return bool(codes or slips)
