"""Tells a program that a model wrote while stuck in a loop."""

from collections import Counter
from collections.abc import Sequence

from rapidfuzz.distance import Indel
from rapidfuzz.process import extract

from ultrax_assets.programs.calls import AddLine, Call, RemoveLines, ReplaceStr

MOST_AT_ONE_PLACE = 2
MOST_SIMILAR_INSERTIONS = 3
SIMILARITY = 0.85
MOST_REMOVALS = 3
MOST_REPLACEMENTS = 30
BACKED_SHARE = 0.8


def find_loop(text: str, calls: Sequence[Call]) -> str | None:
    """The kind of call that loops, if one does."""
    insertions = [call for call in calls if isinstance(call, AddLine)]
    places = Counter((call.after, call.text) for call in insertions)
    if max(places.values(), default=0) > MOST_AT_ONE_PLACE:
        return "an insertion"
    inserted = [call.text for call in insertions]
    for line in inserted:
        similar = extract(line, inserted, scorer=Indel.normalized_similarity, limit=None)
        if sum(score >= SIMILARITY for _, score, _ in similar) > MOST_SIMILAR_INSERTIONS:
            return "an insertion"
    removals = Counter(call for call in calls if isinstance(call, RemoveLines))
    if max(removals.values(), default=0) > MOST_REMOVALS:
        return "a removal"
    replacements = Counter((call.old, call.new) for call in calls if isinstance(call, ReplaceStr))
    for (old, _), times in replacements.items():
        if times > MOST_REPLACEMENTS and text.count(old) < BACKED_SHARE * times:
            return "a replacement"
    return None
