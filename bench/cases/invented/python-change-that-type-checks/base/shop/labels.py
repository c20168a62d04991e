import pricewright


def format_label(cents: int) -> str:
    return "Now " + pricewright.show(cents, "EUR")
