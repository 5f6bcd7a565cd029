"""The full report, as one page that loads nothing."""

from evalsieve.report.html.page import render_html

__all__ = ["render_html"]
