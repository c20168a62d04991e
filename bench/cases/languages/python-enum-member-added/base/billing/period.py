from enum import Enum, auto


class Period(Enum):
    MONTHLY = auto()
    QUARTERLY = auto()
