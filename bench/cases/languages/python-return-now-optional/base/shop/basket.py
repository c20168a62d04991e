from shop.catalog import find_price


def split_basket(items: list[str]) -> tuple[int, list[str]]:
    """Return the total in cents, and the items that the catalog lacks."""
    total = 0
    unknown: list[str] = []
    for item in items:
        try:
            total += find_price(item)
        except KeyError:
            unknown.append(item)
    return total, unknown
