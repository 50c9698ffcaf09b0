"""DAGs, CPDAGs and constraints on their arcs. Knows nothing of data."""
