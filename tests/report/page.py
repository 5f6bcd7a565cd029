"""A comment as GitHub's own parser reads it."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.layout = []  # every tag but `code`, opening and closing
        self.links = []
        self.code = []
        self.prose = ""  # outside code, where forges look for mentions
        self.text = ""
        self.visible = ""  # outside folds
        self._open = []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))
        assert not self._open

    def handle_starttag(self, tag, attrs):
        self._open.append(tag)
        self.layout += [tag] * (tag != "code")
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_endtag(self, tag):
        assert self._open.pop() == tag
        self.layout += [f"/{tag}"] * (tag != "code")

    def handle_data(self, data):
        data = data.replace("\xa0", " ")
        self.text += data
        self.visible += "" if "details" in self._open else data
        if "code" in self._open:
            self.code.append(data)
        else:
            self.prose += data
