"""What every page is made with: its shell, findings, tables, charts and style sheet."""
