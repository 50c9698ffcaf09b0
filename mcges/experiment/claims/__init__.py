"""What a run is held against: published figures, an earlier run and claims."""
