"""A night's two parts: the gate against the last good builds, and the hunt."""
