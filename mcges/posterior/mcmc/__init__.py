"""What every sampler shares: running chains, judging them, and recording the run."""
