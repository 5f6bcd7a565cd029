"""The formatter for the page's sentences. What it returns is HTML, which a template marks as `safe`."""

from html import escape

from evalsieve.report.formatter import PLAIN, Formatter
from evalsieve.report.sanitize import printable

HTML = Formatter(
    lambda text: f"<code>{escape(PLAIN.name(text))}</code>",
    lambda text: escape(printable(text)),
    lambda text: f"<code>{escape(PLAIN.command(text))}</code>",
)
