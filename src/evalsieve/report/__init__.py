"""Pure renderers of a result: Markdown, terminal, HTML and JUnit."""
