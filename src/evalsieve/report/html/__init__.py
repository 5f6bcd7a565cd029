"""The HTML report: one self-contained page."""

from evalsieve.report.html.page import render_html

__all__ = ["render_html"]
