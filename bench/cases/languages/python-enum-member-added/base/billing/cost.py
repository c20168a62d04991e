from typing import assert_never

from billing.period import Period


def get_month_count(period: Period) -> int:
    match period:
        case Period.MONTHLY:
            return 1
        case Period.QUARTERLY:
            return 3
        case _:
            assert_never(period)


def get_total(period: Period, monthly_price: int) -> int:
    return get_month_count(period) * monthly_price
