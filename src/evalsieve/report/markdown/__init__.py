"""The Markdown report, which is posted as the pull request's comment."""

from evalsieve.report.markdown.comment import render_markdown
from evalsieve.report.markdown.links import Links

__all__ = ["Links", "render_markdown"]
