"""From observations to findings, and to the experiment that is wanted next."""
