"""The names of mixed items. This is apart from `sentences`, so that workers need no pandas."""


def mixture_name(sentence: str, noise: str, snr_db: float) -> str:
    """Return the name that `mos mix` gives an item."""
    return f"{sentence}_{noise}_{snr_db:g}dB"
