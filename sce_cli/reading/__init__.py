"""What the inputs mean: every guess and every question. Start at `decide`."""
