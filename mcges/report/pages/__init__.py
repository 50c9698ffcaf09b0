"""The report in words: its findings, and the HTML page."""
