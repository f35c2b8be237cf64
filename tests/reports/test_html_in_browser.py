import shutil

import pytest

from reports.escaping import printable
from reports.finding import Cell, Evidence, KnownAs, Signature
from reports.publish import publish
from reports.run import TargetRun
from tests.reports.sample_runs import (
    EAGER,
    GPU,
    HOSTILE,
    INDUCTOR,
    JIT,
    LINK,
    REPRODUCER,
    WORKAROUND,
    comparison,
    finding,
    hostile_run,
    judged,
    listed_as,
    lookalikes,
    night,
    ran,
    replayed,
    run_with,
    saved,
)

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright to drive Chromium")
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"])), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")


@pytest.fixture(scope="module")
def page():
    """One for all the tests, since opening a tab costs more than most of them do."""
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def report_of(page, tmp_path):
    """Opens a run's report, and fails the test on a script error or on a request for any other file."""
    errors, requests = [], []
    address = (tmp_path / "report.html").as_uri()
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "console": lambda message: errors.append(message.text),
        "request": lambda request: requests.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def report_of(run, reproducer=REPRODUCER):
        publish(saved(tmp_path, run, reproducer), run)
        page.goto(address)
        return page

    yield report_of
    page.evaluate("localStorage.clear()")
    page.emulate_media(color_scheme="light")
    page.set_viewport_size({"width": 1280, "height": 720})
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert (errors, set(requests)) == ([], {address})


def test_a_run_without_findings(report_of):
    page = report_of(run_with())
    assert page.inner_text("h1") == "No findings"
    assert page.locator(".finding").count() == 0


def test_changes_come_first_and_nights_make_a_trend(report_of, tmp_path):
    night(tmp_path / "history.db", finding())
    page = report_of(night(tmp_path / "history.db", replayed(0, 1), targets={JIT: ran("0.11.0")}))
    assert "jax 0.10.2 → 0.11.0" in page.inner_text("section")
    assert page.locator("#changes .badge").all_inner_texts() == ["fixed"]
    assert page.locator("#trends svg").first.locator("rect").count() == 2


def test_filters_narrow_the_findings_and_a_link_still_reaches_a_hidden_one(report_of):
    findings = []
    for number in range(50):
        target, status = (JIT, INDUCTOR)[number % 2], "known" if number % 5 else "new"
        fields = {"status": status, "by_target": {target: Evidence(status=status)}}
        findings.append(
            finding(f"bug-{number}", target=target, families=["vmap" if number < 10 else "update"], **fields)
        )
    page = report_of(run_with(*findings))
    for name, choice, left in [("status", "known", 40), ("framework", "torch", 20), ("family", "vmap", 4)]:
        page.select_option(f"[name={name}]", choice)
        assert page.locator(".finding:visible").count() == left
    page.fill("[name=words]", "no such words")
    assert page.is_visible("#no-match")
    page.click("#changes a[href='#finding-bug-0']")
    assert page.is_visible("#finding-bug-0 .picture")


def test_what_did_not_run_looks_like_no_pass(report_of):
    coverage = {"operation:a": 5, "operation:b": 0, "operation:c": 0}
    targets = {
        JIT: ran(coverage=coverage, refused={"operation:c": 2}),
        EAGER: ran(coverage={"operation:a": 5}),
        GPU: TargetRun(status="failed", reason="lost"),
    }
    cells = report_of(run_with(targets=targets)).locator(".heat td")
    assert cells.all_inner_texts() == [
        "5",
        "5",
        "not run",
        "not run",
        "n/a",
        "not run",
        "unsupported",
        "n/a",
        "not run",
    ]
    looks = cells.evaluate_all("cells => cells.map(cell => getComputedStyle(cell).background)")
    assert len({looks[0], looks[3], looks[6]}) == 3


def test_the_theme_follows_the_system_and_the_button(report_of):
    page = report_of(run_with())
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.click("#theme")
    assert page.evaluate(background) == light
    page.reload()
    assert page.evaluate(background) == light


def test_hostile_text_stays_text(report_of):
    page = report_of(hostile_run(), HOSTILE.replace("\udc80", ""))
    assert page.locator("script").count() == 1
    assert page.locator("img, a:not([href^='#']):not([href$='/finding.md'])").count() == 0
    assert page.text_content("#finding-take-1 .listing") == printable(HOSTILE)


def of_each_severity():
    known = {"known": KnownAs(id="old-friend", reason="Long known.", targets=[JIT]), "status": "known"}
    return run_with(
        finding("edge", hits=9, signature=Signature(steps=(("take", "empty"),))),
        finding("error", hits=8, kind="exception", message="TypeError: no rule for bananas", target=INDUCTOR),
        finding("crash", hits=7, kind="crash", message="killed by SIGSEGV", listing="x: int8[3]"),
        finding("silent", confirmed=False),
        finding("listed", **known, by_target={JIT: Evidence(status="known")}),
    )


def visible_ids(page):
    return page.locator(".finding:visible").evaluate_all("all => all.map(each => each.id.slice(8))")


def test_the_worst_come_first_in_both_lists_with_their_marks(report_of):
    page = report_of(of_each_severity())
    assert visible_ids(page) == ["silent", "crash", "error", "edge", "listed"]
    assert page.locator("#changes .severity").all_text_contents() == ["silent", "crash", "error", "edge"]
    assert page.locator("#changes .mark").all_text_contents() == ["unconfirmed"]
    page.select_option("[name=severity]", "silent")
    assert visible_ids(page) == ["silent", "listed"]


def test_search_reads_errors_programs_known_issues_reproducers_and_phrases(report_of):
    run = of_each_severity()
    run.findings[-1].known.link = LINK
    page = report_of(run, "def lookup_rows(table):\n    return   table[0]\n")
    everything = visible_ids(page)
    for words, found in {
        **{words: ["crash"] for words in ("sigsegv", "int8")},
        **{words: ["listed"] for words in ("old-friend", "31415", "#31415", "jax#31415", LINK)},
        **dict.fromkeys(("lookup_rows", '"return table[0]"'), everything),
        **{
            words: ["error"]
            for words in ("Bananas rule", '"no rule for"', "“No  rule” bananas", "'no rule'", '"no rule f')
        },
        **{words: [] for words in ('"rule no"', '"no rule" sigsegv')},
    }.items():
        page.fill("[name=words]", words)
        assert visible_ids(page) == found, words


def long_page(report_of):
    findings = [finding(f"bug-{number:02}", kind=("value", "crash")[number % 2]) for number in range(40)]
    return report_of(run_with(*findings))


def view_of(page):
    """Once the browser has had a frame in which to scroll."""
    return page.evaluate("""async () => {
        for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
        const ids = selector => [...document.querySelectorAll(selector)].map(each => each.id);
        const filters = Object.fromEntries(new FormData(document.getElementById("filters")));
        return [location.hash, Math.round(scrollY), ids(".finding[open]"), ids(".finding[hidden]"), filters];
    }""")


def test_back_and_forward_bring_back_the_view_even_after_a_reload(report_of):
    page = long_page(report_of)
    steps = [
        ("#changes a[href='#finding-bug-30']", lambda link: link.click()),
        ("[name=severity]", lambda choice: choice.select_option("crash")),
        ("[name=words]", lambda box: box.press_sequentially("bug-1")),
        ("#changes a[href='#finding-bug-04']", lambda link: link.click()),
        ("nav a[href='#coverage']", lambda link: link.dispatch_event("click")),
    ]
    views = []
    for selector, act in steps:
        page.locator(selector).evaluate("each => each.closest('nav') || each.scrollIntoView({block: 'center'})")
        views.append(view_of(page))
        act(page.locator(selector))
    views.append(view_of(page))
    assert len({view[0] for view in views}) == len(views)
    page.go_back()
    assert view_of(page) == views[-2]
    page.go_forward()
    assert view_of(page) == views[-1]
    page.reload()
    assert view_of(page) == views[-1]
    for move, expected in ((page.go_back, views[-2::-1]), (page.go_forward, views[1:])):
        for view in expected:
            move()
            assert view_of(page) == view


def test_a_link_takes_the_keyboard_along_and_back_returns_it(report_of):
    page = long_page(report_of)
    assert page.locator(".changes").evaluate("list => list.scrollHeight <= list.clientHeight")  # none is hidden
    link = page.locator("#changes a[href='#finding-bug-30']")
    link.press("Enter")
    playwright.expect(page.locator("#finding-bug-30 > summary")).to_be_focused()
    page.keyboard.press("Enter")
    assert not page.is_visible("#finding-bug-30 .evidence")
    page.go_back()
    playwright.expect(link).to_be_focused()
    page.locator("nav a[href='#findings']").press("Enter")
    page.keyboard.press("Tab")
    playwright.expect(page.locator("[name=status]")).to_be_focused()


def test_a_fixed_and_a_returned_finding(report_of, tmp_path):
    history = tmp_path / "history.db"
    night(history, finding("back"), finding("gone"))
    night(history, replayed(0, 1, id="back"), replayed(1, 1, id="gone"))
    page = report_of(night(history, replayed(1, 1, id="back"), replayed(0, 1, id="gone")))
    assert page.inner_text("h1.alarm") == "1 returned finding"
    assert page.locator("#changes .badge").all_inner_texts() == ["returned", "fixed"]
    page.select_option("[name=status]", "fixed")
    assert visible_ids(page) == ["gone"]
    page.click("#changes a[href='#finding-gone']")
    assert page.inner_text("#finding-gone .status") == "Fixed. It failed in an earlier run, and its case passes now."
    page.click("#changes a[href='#finding-back']")
    assert page.inner_text("#finding-back .status").startswith("Returned. It fails again")
    page.go_back()
    playwright.expect(page.locator(".finding:visible")).to_have_id("finding-gone")


@pytest.mark.parametrize(
    ("fields", "headline", "why"),
    [
        ({"problems": ["the disk is full"]}, "This run cannot be trusted", "the disk is full"),
        ({"state": "interrupted", "signal": 15}, "This run was cut short", "interrupted by SIGTERM"),
        ({"state": "running"}, "This run was cut short", "did not finish"),
    ],
)
def test_an_untrusted_run_looks_like_no_pass(report_of, fields, headline, why):
    page = report_of(comparison(**fields))
    assert (page.inner_text("h1.alarm"), page.title()) == (headline, f"tensorparity: {headline}")
    assert why in page.inner_text("header .callout.new")
    assert all("cannot be trusted" in page.inner_text(f"#{name} .empty") for name in ("changes", "findings"))


def test_a_regression_of_a_listed_bug_has_one_status_and_a_workaround_to_copy(report_of):
    page = report_of(comparison(finding(change="regressed", known=listed_as(), cures={"algsimp": WORKAROUND})))
    assert WORKAROUND in page.inner_text("#changes")
    page.click(".finding > summary")
    assert page.locator(".finding .badge, .finding .status b").all_inner_texts() == ["regressed", "Regressed."]
    assert page.get_attribute(".status a", "href") == LINK
    page.click(".workaround .copy")
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == WORKAROUND


def test_one_known_issue_is_one_card_under_either_id(report_of):
    page = report_of(judged(finding("stored", known=listed_as()), finding("old-friend", known=listed_as())))
    assert visible_ids(page) == ["old-friend"]
    page.evaluate("location.hash = 'finding-stored'")
    playwright.expect(page.locator("#finding-old-friend .status")).to_be_visible()
    page.fill("[name=words]", "stored")
    assert visible_ids(page) == ["old-friend"]


def test_a_red_run_lists_its_gaps_below_its_findings(report_of):
    page = report_of(run_with(finding(), targets={JIT: ran(coverage={"dtype:bool": 0, "dtype:int8": 1})}))
    assert "for bool tensors." in page.inner_text("#coverage")
    assert "No verdict" not in page.inner_text("header")


def test_the_bars_show_where_the_time_went(report_of):
    targets = {JIT: ran(explore_seconds=30, triage_seconds=10), INDUCTOR: ran(explore_seconds=60)}
    page = report_of(run_with(targets=targets))
    shares = page.locator(".time-bar i").evaluate_all("all => all.map(i => i.offsetWidth / i.parentNode.offsetWidth)")
    assert shares == pytest.approx([0.3, 0.1, 0.6, 0], abs=0.01)


def test_the_address_holds_the_open_finding_and_the_filters(report_of):
    page = report_of(of_each_severity())
    page.select_option("[name=status]", "new")
    page.select_option("[name=framework]", "torch")
    page.click("#finding-error > summary")
    assert page.url.endswith("#finding-error&status=new&framework=torch")
    page.click("#changes a[href='#finding-crash']")
    assert (page.url.rpartition("#")[2], len(visible_ids(page))) == ("finding-crash", 5)
    for leave_and_return in (page.go_back, page.reload):
        leave_and_return()
        playwright.expect(page.locator("[name=framework]")).to_have_value("torch")
        assert visible_ids(page) == ["error"]
        assert page.is_visible("#finding-error .evidence")


def test_a_finding_has_three_things_to_copy(report_of, tmp_path):
    page = report_of(run_with(finding()))
    page.click(".finding > summary")
    for block, text in {
        "reproducer": REPRODUCER,
        "command": "tensorparity replay findings/take-1",
        "bug-report": (tmp_path / "findings/take-1/finding.md").read_text(),
    }.items():
        page.click(f".{block} .copy")
        playwright.expect(page.locator(f".{block} .copy")).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()") == text


def test_the_nearest_issue_is_searched_and_a_related_finding_is_a_link(report_of):
    page = report_of(lookalikes())
    for words in ("cousin", '"slices are merged"', "jax#31415", '"same bug as" cousin'):
        page.fill("[name=words]", words)
        assert visible_ids(page) == ["one"], words
    page.click("#finding-one > summary")
    assert page.get_attribute("#finding-one .status a[rel]", "href") == LINK
    page.click("#finding-one .status a[href='#finding-two']")
    assert page.is_visible("#finding-two .status a[href='#finding-one']")


def test_what_did_not_run_is_said_once_at_the_top(report_of, tmp_path):
    targets = {JIT: ran(), GPU: TargetRun(status="unavailable", reason="no driver")}
    page = report_of(run_with(finding(), targets=targets, state="interrupted", seconds=1320, planned_seconds=3600))
    assert f"Not run\n{GPU}: no driver" in page.inner_text("header")
    assert "interrupted after 0:22:00 of 1:00:00" in page.inner_text("header")
    assert page.text_content("main").count(GPU) == 1
    assert GPU not in (tmp_path / "findings/take-1/finding.md").read_text()


def test_spellings_that_never_ran_are_named_and_the_unsupported_add_up(report_of):
    coverage = {"spelling:take/at": 3, "spelling:take/clip": 0}
    target = ran(coverage=coverage, unsupported=5, limits={"a": 2, "b": 3}, trimmed={"d": 6})
    page = report_of(run_with(targets={JIT: target}))
    assert "1 of 2 spellings never ran: jax take/clip." in page.inner_text("header")
    rows = page.locator(".exclusions tr", has_text="unsupported").locator("td:nth-child(3)")
    assert sum(map(int, rows.all_text_contents())) == 5


def test_at_the_width_of_a_phone(report_of):
    matrix = {JIT: Cell(outcome="mismatch", detail="value: y[1] is 0.0, not 1.0; 1 of 2 elements differ " * 3)}
    targets = {name: ran(coverage={"operation:take": 5}) for name in (JIT, EAGER, INDUCTOR, GPU, "tf:cpu:xla")}
    page = report_of(run_with(finding(matrix=matrix), targets=targets))
    page.set_viewport_size({"width": 390, "height": 800})
    page.click(".finding > summary")

    def box(selector):
        return page.locator(selector).first.bounding_box()

    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert box(".matrix td:last-child")["width"] > 280
    assert box(".command pre")["x"] + box(".command pre")["width"] <= box(".command .copy")["x"]
    assert all(link.bounding_box()["x"] + link.bounding_box()["width"] <= 390 for link in page.locator("nav > *").all())
    page.locator("#coverage .wide").first.evaluate("map => map.scrollLeft = 1000")
    assert box(".heat tr:last-child th")["x"] >= 0
