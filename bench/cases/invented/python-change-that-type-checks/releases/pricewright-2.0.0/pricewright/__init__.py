def render_amount(cents: int, *, unit: str) -> str:
    """Return `cents` as text, such as "1.50 EUR"."""
    return f"{cents / 100:.2f} {unit}"


def discount(cents: int, rate: float) -> int:
    """Return `cents` less the fraction `rate`, which is between 0 and 1."""
    return round(cents * (1 - rate))
