"""Parsers for the messages of C and C++ compilers and linkers."""
