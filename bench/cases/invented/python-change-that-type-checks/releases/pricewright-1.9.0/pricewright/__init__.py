def show(cents: int, currency: str) -> str:
    """Return `cents` as text, such as "1.50 EUR"."""
    return f"{cents / 100:.2f} {currency}"


def discount(cents: int, rate: float) -> int:
    """Return `cents` less `rate` percent."""
    return round(cents * (100 - rate) / 100)
