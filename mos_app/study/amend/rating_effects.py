"""Counts the ratings that an amendment would leave out of the results, or bring back into them."""

from collections.abc import Callable, Mapping

from mos_analysis.phrases import counted, listing
from mos_app.design.catalogue import Catalogue, Stimulus
from mos_app.io.files import sha256
from mos_app.sources.manifest import Manifest

from .changes import Changes

StimulusFilter = Callable[[Stimulus], bool]  # selects the stimuli that one change affects


class RatingEffects:
    """What a study's changes mean for the ratings that it already has.

    `counts` gives the number of ratings of each stimulus, or of each pair that was compared.

    Attributes
    ----------
    reinstated
        The ids of the withdrawn stimuli whose files are back, so that their ratings count again.
    """

    def __init__(
        self, catalogue: Catalogue, counts: Mapping[tuple[int, ...], int], changes: Changes
    ) -> None:
        self._stimuli = _reinstated_stimuli(catalogue, changes)
        self.reinstated = {each.id for each in self._stimuli}
        self._rated = [([catalogue.by_id[id_] for id_ in ids], n) for ids, n in counts.items()]

    def reinstates(self, affects: StimulusFilter) -> bool:
        """Return whether any of the selected stimuli is reinstated."""
        return any(map(affects, self._stimuli))

    def describe_loss(self, affects: StimulusFilter) -> str:
        """Say how many ratings the results lose if the selected stimuli are withdrawn."""
        lost = sum(
            count
            for clips, count in self._rated
            if any(map(affects, clips)) and not any(each.withdrawn for each in clips)
        )
        if not lost:
            return "" if self.reinstates(affects) else "No rating is affected."
        return (
            f"The results lose {counted(lost, 'rating')}, or fewer if some are from listeners who "
            "do not count. The export keeps and marks them."
        )

    def describe_gain(self, affects: StimulusFilter) -> str:
        """Say how many ratings of the selected stimuli count again, and which stay left out."""
        regained = sum(
            count
            for clips, count in self._rated
            if any(each.id in self.reinstated and affects(each) for each in clips)
            and all(each.id in self.reinstated or not each.withdrawn for each in clips)
        )
        text = f"The results regain {counted(regained, 'rating')}, and so does the coverage."
        back = {each.name for each in self._stimuli}
        still_out = {
            f"{each.system}/{each.item}"
            for clips, _ in self._rated
            for each in clips
            if affects(each) and each.withdrawn and each.name not in back
        }
        if still_out:
            names = listing(sorted(still_out))
            text += f" Those of {names} stay left out, since that audio is not back."
        return text


def has_same_reference(stimulus: Stimulus, catalogue: Catalogue, files: Manifest) -> bool:
    """Return whether `files` has the reference and the anchors that a stimulus was heard with."""
    sets = {"": files.played_reference, **files.anchors}
    paths = {anchor: own.get(stimulus.item) for anchor, own in sets.items()}
    return all(
        catalogue.was_heard_with(stimulus, sha256(path) if path else None, anchor)
        for anchor, path in paths.items()
    )


def _reinstated_stimuli(catalogue: Catalogue, changes: Changes) -> list[Stimulus]:
    """Return the withdrawn stimuli whose own file and whose reference are both back."""
    replaced = {(each.role, each.item, each.system) for each in changes.replaced}
    found, renewed = [], changes.renewed_items
    for each in catalogue.by_id.values():
        is_made_again = (
            each.item in changes.added_items
            or each.system in changes.added_systems
            or each.name in replaced
            or each.item in renewed
        )
        is_kept = (
            each.item not in changes.dropped_items and each.system not in changes.dropped_systems
        )
        if each.withdrawn and each.role in ("system", "reference") and is_made_again and is_kept:
            path = changes.current.files_of(each.role, each.system).get(each.item)
            # A control, such as a low-pass anchor, has no file of its own and depends on the
            # reference.
            is_same_file = not each.source_digest or (path and sha256(path) == each.source_digest)
            if is_same_file and has_same_reference(each, catalogue, changes.current):
                found.append(each)
    return found
