"""The pull request's comment."""

from evalsieve.report.markdown.comment import Links, render_markdown

__all__ = ["Links", "render_markdown"]
