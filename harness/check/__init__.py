"""Run one case on one target, and say what was wrong. Also: which targets were asked for, and which work."""
