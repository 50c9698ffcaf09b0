"""MGD: one network whose tables are fitted to the conditional likelihood. Start at `search.py`."""
