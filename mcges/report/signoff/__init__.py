"""What a committee reads of one fitted model: its evaluation on labelled rows, and its card."""
