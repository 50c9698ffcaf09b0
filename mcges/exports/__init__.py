"""A fitted model in other programs' formats."""
