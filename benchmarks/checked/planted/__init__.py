"""Kernels with no twin in their framework. `name` is right, and `name.some_bug` has that bug.

Beside each stand `name_reference` and the maker `name_inputs`. `subjects.py` lists the bugs with their reports.
"""
