"""What a worker does for `check`: it makes a user's inputs, calls their function, and shakes their reference.

A worker loads this package by path, under another name, where tensorparity may not be installed. So its imports are
relative, and it needs only NumPy and the framework. It runs on Python 3.9, as the oldest releases under test do.
"""
