"""The paper: greedy equivalence search over minimal class-focused DAGs."""
