"""The status page in headless Chromium, from Kafka to what is on the screen."""

import re
import shutil
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from streameval.outputs import api
from streameval.outputs.routes import Routes
from streameval.outputs.server import Server
from tests.support import late_states
from tests.support.broker import Record
from tests.support.daemon import Daemon
from tests.support.driver import Driver, label, prediction
from tests.support.events import pair, pairs
from tests.support.processes import free_port

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
MONITORS = {
    "live": {},
    "scored": {},
    "names": {"task": "multiclass", "slices": {MARKUP: "region"}},
    "picked": {"windows": ["5m", "2"]},
    "silent": {},
    "emptied": {"windows": ["1m", "1h"]},
    "withheld": {},
    "blind": {},
    "dropped": {},
}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Every visit is also checked for script errors, policy violations and requests to other origins."""
    page, origins, requests, errors = browser.new_page(), [], [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "net::ERR_" in line.text or errors.append(line.text))

    def open_page(daemon, query=""):
        origins.append(f"http://{daemon.address}/")
        page.goto(f"{origins[-1]}?{query}")
        return page

    yield open_page
    page.close()
    assert errors == []
    assert requests
    assert [url for url in requests if not url.startswith(tuple(origins))] == []


@pytest.fixture
def visit_state(visit, monkeypatch):
    """For states that take days to come about: a driver's monitor is served, at the driver's time."""
    with ExitStack() as servers:

        def open_page(driver, query=""):
            monkeypatch.setattr(api, "now_ms", lambda: driver.now_ms)
            routes = Routes(SimpleNamespace(statuses=lambda: [driver.status()]))
            server = servers.enter_context(Server("127.0.0.1:0", routes))
            return visit(SimpleNamespace(address=server.url.removeprefix("http://")), query)

        yield open_page


def aged(seconds, events):
    return [Record(event, timestamp_ms=int(1000 * (time.time() - seconds))) for event in events]


def test_it_updates_itself(shared, visit):
    shared.feed("live", pairs(tp=3, fn=1, tn=4))
    page = visit(shared, "monitor=live")
    expect(page.locator("#recall strong")).to_have_text("75.0%")
    expect(page.locator("#recall small")).to_have_text("30.1% to 95.4%")
    expect(page.locator("#confusion td b")).to_have_text(["3", "1", "0", "4"])
    expect(page.locator("#threshold")).to_contain_text("no scores")
    expect(page.locator("#scope")).to_have_text("Flag rate37.5%")
    expect(page.locator(".estimated, .provisional, .legend")).to_have_count(0)
    shared.feed("live", pairs(fn=2))
    expect(page.locator("#recall strong")).to_have_text("50.0%")


def test_the_slider_shows_outcomes_and_keeps_its_place(shared, visit):
    scores = {1: [0.9, 0.6, 0.49, 0.2], 0: [0.7, 0.48, 0.1]}
    shared.feed("scored", [{"label": label, "score": one} for label in scores for one in scores[label]])
    page = visit(shared, "monitor=scored")
    slider, caught_missed_false = page.locator("#slider"), page.locator(".outcome b")
    expect(caught_missed_false).to_have_text(["2", "2", "1"])
    slider.press("ArrowLeft")
    expect(caught_missed_false).to_have_text(["3", "1", "1"])

    shared.feed("scored", [{"label": 1, "score": 0.95}])
    expect(caught_missed_false).to_have_text(["4", "1", "1"])
    expect(slider).to_be_focused()
    page.keyboard.press("ArrowLeft")
    expect(caught_missed_false).to_have_text(["4", "1", "2"])

    expect(page).to_have_url(re.compile("threshold=0.48"))
    page.reload()
    expect(page.locator("#chosen")).to_have_text("0.48")
    page.click("#to-best")
    expect(caught_missed_false).to_have_text(["5", "0", "2"])


def test_names_stay_text_and_fit_a_phone(shared, visit):
    names = {"model": MARKUP, "version": "&window=1#", "region": MARKUP}
    shared.feed("names", [pair(MARKUP, "__proto__", **names), pair("__proto__", "__proto__", **names)])
    page = visit(shared, "monitor=names")
    for panel in ("#model", "#confusion", "#classes"):
        expect(page.locator(panel)).to_contain_text(MARKUP)
    expect(page.locator("#slices tbody th")).to_have_text(f"{MARKUP} {MARKUP}")
    assert page.locator("main img, nav img, body script").count() == 0
    assert page.title() == "names · streameval"
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_choices_are_kept_in_the_address(shared, visit):
    shared.feed("picked", pairs(tp=1, version="1") + pairs(fn=2, version="2") + pairs(tp=2, version="2"))
    page = visit(shared)
    page.select_option("#monitor", "picked")
    page.select_option("#model", label="version 2")
    expect(page.locator("#recall strong")).to_have_text("50.0%")
    page.get_by_label("2 pairs").check()
    expect(page.locator("#recall strong")).to_have_text("100.0%")
    expect(page).to_have_url(re.compile("(?=.*monitor=picked)(?=.*version=2)(?=.*window=2)"))
    page.reload()
    expect(page.locator("#confusion h2")).to_contain_text("2 pairs")


def test_a_drop_and_its_course_are_there_on_first_load(shared, visit):
    shared.feed("dropped", aged(120, pairs(tp=900, fn=100)) + aged(5, pairs(tp=200, fn=300)))
    page = visit(shared, "monitor=dropped")
    expect(page.locator("#notices")).to_contain_text("Recall has dropped from 90.0% to 40.0%")
    expect(page.locator("#recall .tip")).to_contain_text(["90.0%", "40.0%"])


def test_it_says_why_there_are_no_figures(shared, visit):
    expect(visit(shared, "monitor=silent").locator("#notices")).to_contain_text("Nothing recent has arrived")
    shared.feed("emptied", aged(600, pairs(tp=1)))
    page = visit(shared, "monitor=emptied&window=1m")
    expect(page.locator("#notices")).to_contain_text("No pairs in the last 1m")
    expect(page.locator("#recall strong")).not_to_contain_text("%")


def test_rejections_say_where_and_hold_no_payload(shared, visit):
    shared.feed("withheld", [*pairs(tp=2), pair("maybe", 1, card="4111-secret"), b"not json 4111-secret"])
    page = visit(shared, "monitor=withheld")
    expect(page.locator("#notices")).to_contain_text("Ratios are withheld: more than 5%")
    for reason, offset in (("unknown_class", 2), ("malformed", 3)):
        place = f"{shared.topics['withheld']} partition 0 offset {offset}"
        expect(page.locator(".reason", has_text=reason)).to_contain_text(place)
    assert "secret" not in page.request.get(f"http://{shared.address}/api/v1/summary").text()


def test_it_gives_the_logs_message_and_claims_no_verdict_on_drops(shared, visit):
    shared.feed("blind", [*pairs(tp=50), *[b"not json"] * 50])
    page = visit(shared, "monitor=blind")
    message = shared.wait_for_log("blind", "withheld").partition("withheld: ")[2]
    expect(page.locator("#notices")).to_contain_text(message, ignore_case=True)
    expect(page.locator("#notices")).to_contain_text("A new drop would not be seen")
    expect(page.locator(".badge")).to_have_count(0)


def test_it_says_when_kafka_and_then_the_daemon_are_away(tmp_path, visit):
    with Daemon(tmp_path, "run", "--brokers", f"127.0.0.1:{free_port()}", "--topic", "events") as daemon:
        page = visit(daemon)
        expect(page.locator("#notices")).to_contain_text("Kafka is not being read")
    expect(page.locator("#notices")).to_contain_text("The daemon is not answering")


def test_an_estimate_stands_apart_beside_a_withheld_figure(visit_state):
    driver = late_states.new_version()
    figures = driver.result(version="1", window="1d").figures
    value, lower, upper = (figures[f"estimated_recall{end}"] for end in ("", "_lower", "_upper"))
    page = visit_state(driver, "model=&version=1&window=1d")
    estimate = page.locator("#recall .estimated")
    expect(estimate.locator("> *")).to_have_text(
        ["Estimated", f"≈{value:.1%}", f"{lower:.1%} to {upper:.1%}"]
    )
    expect(estimate).to_have_css("border-style", "dashed")
    expect(page.locator("#recall .measured")).to_contain_text("withheld for delay")
    expect(page.locator("#recall .measured")).not_to_contain_text("%")
    expect(page.locator("#precision .measured strong")).to_have_text(f"{figures['precision']:.1%}")
    expect(page.locator("#notices")).to_contain_text(re.compile("recall.* withheld: the labels of some"))
    expect(page.locator("#recall .line")).to_have_count(0)
    expect(page.locator("#recall .faded, #precision .line")).to_have_count(2)
    expect(page.locator("#scope .measured")).to_contain_text("got their label in the last 1d")
    expect(page.locator("#scope .estimated")).to_contain_text("All predictions made in the last 1d")
    expect(page.locator("#maturity")).to_contain_text(f"{figures['window_maturity']:.1%}")
    expect(page.locator("#scope dd").first).to_have_text(f"{figures['window_predictions']:,.0f}")
    for width in (390, 700, 1000, 1210):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert estimate.evaluate("box => box.scrollWidth <= box.clientWidth")

    page.get_by_label("1,000 pairs").check()
    expect(page.locator("#recall .provisional")).to_be_visible()
    expect(estimate).to_contain_text("only in time windows")


def test_at_a_cold_start_figures_and_drop_levels_are_provisional(visit_state):
    page = visit_state(late_states.early_drop())
    expect(page.locator("#notices")).to_contain_text("Estimates are waiting for the slowest labels")
    expect(page.locator("#notices")).to_contain_text(re.compile("Recall has dropped.*levels are provisional"))
    expect(page.locator("#figures .measured .provisional")).to_have_count(4)
    expect(page.locator("#figures")).not_to_contain_text("≈")


def test_by_prediction_time_the_youngest_points_fade(visit_state):
    page = visit_state(late_states.by_prediction())
    expect(page.locator("#scope .measured")).to_contain_text("only those that have a label so far")
    expect(page.locator("#recall .line, #recall .faded")).to_have_class(["line", "faded"])


def test_with_a_default_it_dates_the_window_and_warns_of_a_short_wait(visit_state):
    page = visit_state(late_states.short_wait())
    expect(page.locator("#scope .measured")).to_contain_text("made in the 1d that ended 2d ago")
    expect(page.locator("#notices")).to_contain_text(re.compile("2d is too short.*labels for misses"))
    expect(page.locator("#notices")).to_contain_text(re.compile("Recall has dropped from .* to an estimated"))


def test_a_score_shift_shows_before_any_label(visit_state):
    driver = Driver(labels={"topic": "labels"}, windows=["1m"])
    for score in (0.2, 0.7):
        driver.advance(600).feed(*(prediction(f"{score}-{n}", score > 0.5, score=score) for n in range(2000)))
    page = visit_state(driver)
    shift = driver.result().figures["score_shift"]
    expect(page.locator("#scope dd")).to_have_text(["2,000", "100.0%", f"{shift:.3f}"])


def test_a_multiclass_join_estimates_accuracy_and_keeps_names_as_text(visit_state):
    driver = Driver(task="multiclass", labels={"topic": "labels", "wait": "1m"})
    for turn in range(5):
        named = [(f"{turn}-{n}", MARKUP if n % 2 else "cat") for n in range(200)]
        driver.feed(*(prediction(*one) for one in named)).feed(*(label(*one) for one in named)).advance(30)
    page = visit_state(driver)
    expect(page.locator("#accuracy .estimated")).to_contain_text("≈")
    expect(page.locator("#recall .estimated")).to_contain_text("only for accuracy")
    expect(page.locator("#scope")).to_contain_text(f"Predicted {MARKUP}")
    assert page.locator("main img, body script").count() == 0
