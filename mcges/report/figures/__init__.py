"""The charts and networks of a report."""
