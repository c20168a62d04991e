PRICES = {"tea": 450, "rye": 300}


def find_price(item: str) -> int:
    return PRICES[item]
