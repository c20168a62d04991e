"""Loans and reminders."""
