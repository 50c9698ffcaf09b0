"""A run of an experiment: its statistics, findings, tables, page and files."""
