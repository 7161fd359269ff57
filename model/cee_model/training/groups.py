"""Groups of event types that never share a sentence.

A corpus that was gathered topic by topic labels each sentence for one group alone. There, the other groups' types are
unknown, and not absent.
"""

from collections.abc import Iterable

from cee_model.corpus import Sentence

Groups = tuple[tuple[str, ...], ...]


def type_groups(sentences: Iterable[Sentence], known: Groups = ()) -> Groups:
    """Types that share a sentence or a `known` group, directly or through others, share a group."""
    groups: list[frozenset[str]] = []
    for together in {*map(frozenset, known), *(frozenset(span.type for span in s.spans) for s in sentences)}:
        joined = together.union(*(group for group in groups if group & together))
        groups = [group for group in groups if not group & together] + [joined]
    return tuple(sorted(tuple(sorted(group)) for group in groups if group))


def unlabelled_types(sentence: Sentence, groups: Groups) -> set[str]:
    """The types of the other groups. A sentence with no event counts as labelled for all."""
    own = {span.type for span in sentence.spans}
    return {kind for group in groups if own and own.isdisjoint(group) for kind in group}
