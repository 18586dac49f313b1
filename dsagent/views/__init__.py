"""This package shows a transcript in the terminal, in a notebook, as Markdown and as a report."""
