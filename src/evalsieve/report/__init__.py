"""Renders a result as Markdown, terminal text, HTML or JUnit XML, with no network, git or clock."""
