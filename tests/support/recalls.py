"""Pairs with an exact recall, and the drops that a scraper sees."""

from tests.support.driver import Driver, pair


def positives(hits: int, misses: int, **others: str) -> list[dict]:
    return [pair(1, 1, **others)] * hits + [pair(1, 0, **others)] * misses


def serve(driver: Driver, minutes: int, events: list[dict], every_minutes: int = 1) -> Driver:
    """Feed the events, and let a period pass, over and over."""
    for _ in range(minutes // every_minutes):
        driver.feed(*events).advance(60 * every_minutes)
    return driver


def dropped(driver: Driver, by: str, rate: str = "recall") -> set[str]:
    """The values of the label `by` among the series that are flagged."""
    name = f"streameval_{rate}_dropped"
    return {one.labels[by] for one in driver.scrape().samples if one.name == name and one.value}
