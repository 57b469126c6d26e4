"""A titled table as Markdown, LaTeX or plain text, in which users' names stay text."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
from tabulate import LATEX_ESCAPE_RULES, tabulate

_LATEX_RULES = {
    **LATEX_ESCAPE_RULES,
    "→": r"$\to$",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "|": r"\textbar{}",
    "°": r"$^\circ$",
    "[": "{[}",
}
_LATEX_HEADER_WIDTH = 14  # characters
# The first line lets a document that does not load graphicx compile, with unscaled tables.
_LATEX_SHRINK_TO_FIT = (
    r"\providecommand{\resizebox}[3]{#3}",
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
)
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Table:
    """A ``title``, and a ``body`` whose index is not shown."""

    title: str
    body: pd.DataFrame

    def to_markdown(self) -> str:
        """Return a second-level heading and a GitHub table."""
        return f"## {escape_markdown(self.title)}\n\n{self._format_body('github', escape_markdown)}"

    def to_latex(self) -> str:
        """Return a ``table`` environment that fits the line width, with the title as caption."""
        caption = rf"\caption{{{escape_latex(self.title)}}}"
        headers = [*map(_wrap_latex_header, self.body)]
        tabular = self._format_body("latex_raw", escape_latex, headers)
        lines = [r"\centering", caption, *_LATEX_SHRINK_TO_FIT, tabular + "}"]
        return "\n".join([r"\begin{table}", *lines, r"\end{table}"])

    def to_text(self) -> str:
        """Return the title and aligned columns, for a terminal."""
        return f"{self.title}\n{self._format_body('simple', str)}"

    def _format_body(
        self, table_format: str, escape: Callable[[object], str], headers: list[str] | None = None
    ) -> str:
        rows, headers = self.body.map(escape).to_numpy(), headers or [*map(escape, self.body)]
        return tabulate(rows, headers, table_format, disable_numparse=True)


def escape_markdown(text: object) -> str:
    """Return ``text`` on one line, escaped. An underscore within a word needs no escape."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(str(text).split()))


def escape_latex(text: object) -> str:
    """Return ``text`` on one line, with LaTeX's special characters escaped."""
    return "".join(_LATEX_RULES.get(char, char) for char in " ".join(str(text).split()))


def _wrap_latex_header(name: object) -> str:
    lines = textwrap.wrap(str(name), _LATEX_HEADER_WIDTH, break_long_words=False)
    # The braces keep \\ from reading a leading * of the next line as its own.
    stacked = r"\\{}".join(map(escape_latex, lines))
    return rf"\shortstack[l]{{{stacked}}}" if len(lines) > 1 else stacked
