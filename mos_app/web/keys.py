"""Keys that name one listener. They follow from the study's secret, so none is stored."""

import re

from ..store.record import Record
from .site import derived, same_secret

LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's base 32, which has no look-alikes
LOOK_ALIKES = str.maketrans("OIL", "011")
CODE_LENGTH = 10


def resume_code(record: Record, listener: int) -> str:
    """Short enough to write down. It gives the whole session."""
    digest = bytes.fromhex(derived(record.secret, f"resume/{record.edition}/{listener}"))
    code = "".join(LETTERS[byte % len(LETTERS)] for byte in digest[:CODE_LENGTH])
    return f"{listener}-{code[:5]}-{code[5:]}"


def listener_of_code(record: Record, typed: str) -> int | None:
    plain = "".join(filter(str.isalnum, typed.upper())).translate(LOOK_ALIKES)
    number = _number(plain[:-CODE_LENGTH])
    return number if same_secret(plain, resume_code(record, number).replace("-", "")) else None


def answer_key(record: Record, listener: int) -> str:
    """Stays in the browser with an unsaved answer. It can deliver that, and gives nothing back."""
    return f"{listener}.{derived(record.secret, f'answer/{record.edition}/{listener}')}"


def listener_of_key(record: Record, key: str) -> int | None:
    number = _number(key.partition(".")[0])
    return number if same_secret(key, answer_key(record, number)) else None


def _number(text: str) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else 0
