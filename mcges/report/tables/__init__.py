"""The main table, for a terminal, Markdown and LaTeX."""
