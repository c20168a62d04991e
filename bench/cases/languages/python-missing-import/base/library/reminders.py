from datetime import date


def format_reminder(title: str, borrowed_on: date) -> str:
    return f"{title} was borrowed on {borrowed_on}"
