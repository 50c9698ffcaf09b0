"""Reading published figures, an earlier run and claims, and judging the claims."""
