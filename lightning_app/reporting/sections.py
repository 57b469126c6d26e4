"""The parts of a report's section that every modality shares."""

import warnings
from base64 import b64encode
from collections.abc import Iterator
from io import BytesIO

from matplotlib.figure import Figure

type CaptionedFigures = Iterator[tuple[Figure, str]]

FIGURE_WIDTH_INCHES = 9.5
SIGNAL_COLOR, HEALTHY_COLOR = "#1f4e79", "#3f9b56"


def embed_figures(figures: CaptionedFigures) -> list[tuple[str, str]]:
    """Return each of ``figures`` as a PNG data URL, with its caption."""
    embedded = []
    with warnings.catch_warnings(action="ignore"):  # that a font lacks a label's glyphs
        for figure, caption in figures:
            image = BytesIO()
            figure.savefig(image, format="png", dpi=110)
            embedded.append(
                (f"data:image/png;base64,{b64encode(image.getvalue()).decode()}", caption)
            )
    return embedded
