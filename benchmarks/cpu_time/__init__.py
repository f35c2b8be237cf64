"""Campaigns whose clock is the CPU time of their own processes, so that builds compare fairly on a busy machine."""
