"""Column and channel names: comparison, units, and lists."""

import re
from collections.abc import Collection, Iterable, Sequence
from unicodedata import normalize

type ChannelSelection = str | int | Sequence[str | int] | None
"""One name or index, a sequence of them, or text that joins them with commas or semicolons."""

_MAX_LISTED_NAMES = 12
_BRACKETED_UNIT = re.compile(r"\s*[(\[] *([^()\[\]]*?) *[)\]]$")


def clean_name(name: object) -> str:
    """Return ``name`` in Unicode form NFKC with single spaces, in its own letter case."""
    return " ".join(normalize("NFKC", str(name)).split())


def normalize_name(name: object) -> str:
    """Return the case-folded form of ``name``, by which names are compared."""
    return clean_name(name).casefold()


def split_words(name: str) -> list[str]:
    """Return the case-folded words of ``name``, which may be in snake case or camel case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def split_unit(name: str) -> tuple[str, str | None]:
    """Return ``name`` without the unit in brackets at its end, and that unit or None."""
    match = _BRACKETED_UNIT.search(name)
    return (name[: match.start()], match[1] or None) if match else (name, None)


def parse_channel_selection(selection: ChannelSelection, names: Collection[str] = ()) -> list[str]:
    """Return the names in ``selection``. Text that equals one of ``names`` is not split."""
    if selection is None:
        return []
    if not isinstance(selection, str):
        items = selection if isinstance(selection, Iterable) else [selection]
        return [clean_name(item) for item in items]
    if normalize_name(selection) in map(normalize_name, names):
        return [clean_name(selection)]
    items = re.split(r"[,;](?![^(\[]*[)\]])", selection)  # but not within a unit's brackets
    return list(dict.fromkeys(filter(None, map(clean_name, items))))


def format_names(names: Iterable[str], max_count: int = _MAX_LISTED_NAMES) -> str:
    """Join ``names`` with commas, and count those after the first ``max_count``."""
    names = list(names)
    remainder = f" and {len(names) - max_count} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + remainder
