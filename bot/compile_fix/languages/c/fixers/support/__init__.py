"""Analyses and edits that several C and C++ fixers use."""
