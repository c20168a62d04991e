import pricewright


def get_sale_price(cents: int) -> int:
    return pricewright.discount(cents, 15)
