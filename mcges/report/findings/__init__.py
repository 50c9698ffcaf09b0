"""What a run shows, in a few plain sentences."""
