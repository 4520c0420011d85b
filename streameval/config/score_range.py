"""The default range of scores, and its division into equal parts."""

from decimal import Decimal

PROBABILITY = (0.0, 1.0)


def divisions(low: float, high: float, parts: int) -> list[float]:
    """In decimal arithmetic, so that the 29th hundredth is the float that `0.29` reads as."""
    start, span = Decimal(str(low)), Decimal(str(high)) - Decimal(str(low))
    return [float(start + span * part / parts) for part in range(parts + 1)]
