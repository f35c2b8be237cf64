"""Further runs of a failing case. Each yields observations, and decides nothing."""
