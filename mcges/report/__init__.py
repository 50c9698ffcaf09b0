"""One kit, and the pages made with it: those of a run, and those of one model."""
