"""Lists and counts as they are written in a sentence."""

from collections.abc import Collection, Iterable


def listing(names: Iterable[object], most: int = 5, between: str = ", ") -> str:
    """Join the first `most` names and count the rest, as in "a, b, c and 7 more"."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return between.join(words[:most]) + rest


def some_of(names: Collection[str], most: int = 5) -> str:
    """Name several things as the subject of a sentence: "a and b", or as `listing` does if many."""
    return listing(names, most) if len(names) > most else joined(list(names))


def counted(number: int, noun: str) -> str:
    """Put a number before a noun in the singular or plural, as in "1,200 ratings"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def joined(parts: list[str], word: str = "and") -> str:
    """Join all of the parts, as in "a, b and c"."""
    return f"{', '.join(parts[:-1])} {word} {parts[-1]}" if len(parts) > 1 else parts[0]


def the_controls(names: Collection[str]) -> str:
    """Name the controls, as in "the control noisy" or "the controls (anchor, reference)"."""
    return (
        f"the control {listing(names)}" if len(names) == 1 else f"the controls ({listing(names)})"
    )


def apart_from(controls: Collection[str], *, capital: bool = True) -> str:
    """Open a claim that leaves out the controls, as in "Apart from the control noisy, ".

    Without controls, the opening is empty.
    """
    return f"{'Apart' if capital else 'apart'} from {the_controls(controls)}, " if controls else ""
