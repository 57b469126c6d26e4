"""One legend for all the axes of a figure."""

from typing import Any

from matplotlib.figure import Figure


def add_figure_legend(figure: Figure, position: str, **options: Any) -> None:
    """Add a legend with each label in ``figure`` once, if it has any.

    Args:
        figure: A figure with constrained layout.
        position: Where outside the axes, such as ``upper right``.
        **options: Passed to ``Figure.legend``.
    """
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if handles:
        options |= {"loc": f"outside {position}", "frameon": False}
        figure.legend(handles.values(), list(handles), **options)
