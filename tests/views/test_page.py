"""The explorer, driven in headless Chromium, and once in Firefox."""

import socket

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from selenium import webdriver

from frinkbench import api
from frinkbench.views.html import page as page_module
from frinkbench.views.html import runs
from tests.support.receipts import differs, frink, measured

MARKUP = "</script><img src=x onerror=alert(1)><!--<script>\"'&"


@pytest.fixture(scope="module")
def browser(program):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)


@pytest.fixture
def visit(project, browser):
    """Fails the test on any console message, dialog or request for anything but the page."""
    trouble, path = [], project.root / "report.html"

    def run(fragment="", **options):
        if not path.exists():
            project.run("report", "--output", path)
        page = browser.new_page(**options)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, trouble.append)
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request))
        page.goto(path.as_uri() + fragment)
        return page

    yield run
    assert trouble == []


@pytest.fixture
def ledger(project):
    newest = measured("beta", {"tg128": (40, 80), "tg128 @ d512": (30, 70)}, day=2, build="new1234")
    newest["host"]["bandwidth_bytes_per_second"] = 10**11
    newest["results"][0]["readings"][0] |= {
        "argv": ["bench", "-m", "a b"],
        "bytes_per_token": 10**9,
    }
    newest["contenders"][0]["output"] = {"outcome": "same", "expected": "41, 42"}
    older = measured("beta", {"tg128": (20, 80)}, day=1, build="old1234")
    project.add(
        newest, older, measured("alpha", {"tg128": (900, 450)}), frink("far", label="Other box")
    )


def models_shown(page):
    return page.locator("[role=tabpanel]:visible table").first.locator("tbody tr:visible th")


def fragment(page):
    return "#" + page.url.partition("#")[2]


@pytest.mark.usefixtures("ledger")
def test_tabs_filter_and_sort_each_have_a_url(visit):
    page = visit()
    expect(page.get_by_role("heading", name="At a glance")).to_be_visible()
    page.get_by_role("tab", name="Chip").click()
    expect(models_shown(page)).to_have_text(["alpha", "beta", "beta @ d512"])
    page.get_by_role("button", name="frink tg128", exact=True).click()
    expect(models_shown(page)).to_have_text(["beta @ d512", "beta", "alpha"])
    expect(models_shown(visit(fragment(page)))).to_have_text(["beta @ d512", "beta", "alpha"])
    page.get_by_role("searchbox").fill("ALP")
    expect(models_shown(page)).to_have_text(["alpha"])
    expect(models_shown(visit(fragment(page)))).to_have_text(["alpha"])
    page.get_by_role("searchbox").fill("zzz")
    expect(page.get_by_text("No row matches")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="At a glance")).to_be_visible()


@pytest.mark.usefixtures("ledger")
def test_a_cell_opens_its_evidence_and_a_deep_link_reopens_it(visit):
    page = visit()
    page.get_by_role("tab", name="Chip").click()
    expect(page.get_by_role("img", name="against depth")).to_be_visible()
    page.get_by_role("link", name="2.00×").click()
    page = visit(fragment(page))
    dialog = page.get_by_role("dialog")
    for text in (
        "2.00× (1.94–2.06)",
        "Round",
        "bench -m 'a b'",
        "41, 42",
        "40.0 GB/s",
        "40%",
        "throttling unknown",
        '"model_id": "beta"',
    ):
        expect(dialog).to_contain_text(text)
    expect(dialog.locator("svg")).to_have_count(4)
    dialog.get_by_role("button", name="old1234").click()
    expect(dialog).to_contain_text("not the receipt in the table")
    expect(dialog).to_contain_text("4.00×")


@pytest.mark.usefixtures("ledger")
def test_it_works_by_keyboard_alone(visit):
    page = visit()
    for key in ("Tab", "End"):
        page.keyboard.press(key)
    expect(page.get_by_role("tab", selected=True)).to_have_text("Other box")
    for _ in range(9):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("far, pp512")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator("a.cell:focus")).to_contain_text("▼ 2.00×")


@pytest.mark.usefixtures("ledger")
def test_a_dark_phone_needs_no_sideways_scrolling(visit):
    page = visit(
        "#view=x&cell=constructor&sort=glance.99",
        viewport={"width": 360, "height": 700},
        color_scheme="dark",
    )
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 24)")
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_markup_in_a_receipt_is_shown_as_text(project, visit):
    receipt = measured(MARKUP, host={"label": MARKUP}, build=MARKUP, sides=({"name": MARKUP}, {}))
    receipt["results"][0]["readings"][0]["argv"] = ["</script><b>"]
    project.add(receipt)
    page = visit()
    page.get_by_role("tab").nth(1).click()
    expect(models_shown(page)).to_have_text([MARKUP])
    page.locator("a.cell").first.click()
    expect(page.get_by_role("dialog").locator("pre").first).to_have_text("'</script><b>'")
    assert (page.locator("img, b").count(), page.locator("script").count()) == (0, 2)


def test_the_page_says_what_it_left_out(project, visit, monkeypatch):
    monkeypatch.setattr(runs, "EVIDENCE_BYTES", 1000)  # Less than the current receipt takes.
    monkeypatch.setattr(runs, "HISTORY_POINTS", 4)
    project.add(*(measured(day=day, build=f"b{day}") for day in (1, 2, 3)))
    ledger = api.load(project.bench)
    (project.root / "report.html").write_text(
        page_module.report_page(ledger, api.pivot(ledger)), "utf-8"
    )
    page = visit()
    expect(page.locator("footer")).to_contain_text("evidence of 2 older receipts is left out")
    page.get_by_role("tab").nth(1).click()
    page.locator("a.cell").first.click()
    page.get_by_role("button", name="b2").click()
    expect(page.get_by_role("dialog")).to_contain_text("evidence was left out")
    expect(page.get_by_role("dialog")).to_contain_text("1 oldest")


def test_ten_thousand_receipts_stay_under_ten_megabytes(project, visit):
    project.add(
        *(measured(f"m{n % 300}", time=f"{2000 + n // 300}-01-01T00:00:00Z") for n in range(10_000))
    )
    page = visit()
    page.get_by_role("tab").nth(1).click()
    page.locator("a.cell").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("All 34 receipts")
    assert (project.root / "report.html").stat().st_size < 10**7


def test_history_is_not_joined_across_a_new_baseline_build(project, visit):
    for day in (1, 2, 3):
        project.add(
            measured(day=day, sides=({}, {"build": {"commit": "b", "digest": f"{day // 3}"}}))
        )
    page = visit()
    page.get_by_role("tab").nth(1).click()
    page.locator("a.cell").first.click()
    line = page.get_by_role("img", name="The ratio across versions").locator("path.trace")
    assert [step for step in line.get_attribute("d") if step.isalpha()] == ["M", "L", "M"]


def test_a_folder_gets_an_index_page(project):
    project.add(frink())
    assert project.run("report", "--output", "site/").stdout == "site/index.html\n"


def test_each_baseline_has_a_column_that_opens_its_own_evidence(project, visit):
    project.add(measured(tests={"tg8": (100, 200, 50)}, sides=({}, {}, {"timing": "kernels"})))
    page = visit()
    page.get_by_role("tab").nth(1).click()
    expect(page.locator("[role=tabpanel]:visible td.number")).to_contain_text(
        ["100", "200", "50.0"]
    )
    page.get_by_role("link", name="0.50×").click()
    builds = page.get_by_role("dialog").get_by_role("row", name="Build aaa1111")
    expect(builds).to_contain_text("ccc3333")
    expect(builds).not_to_contain_text("bbb2222")


def first_cell(page):
    page.get_by_role("tab").nth(1).click()
    page.locator("a.cell").first.click()
    return page.get_by_role("dialog")


def test_history_plots_speed_and_marks_the_open_receipt_and_a_wrong_output(project, visit):
    for day, rate in ((1, 100), (2, 50), (3, 50)):
        sides = (differs() if day == 3 else {}, {})
        project.add(measured(tests={"tg8": (rate, 80)}, day=day, build=f"b{day}", sides=sides))
    dialog = first_cell(visit())
    speed = dialog.get_by_role("img", name="Speed across versions")
    expect(speed).to_contain_text("tokens/s (more is better)")
    _, *heights = (
        float(p.split(",")[1])
        for p in speed.locator("path.trace")
        .first.get_attribute("d")
        .replace("M", "0,0L")
        .split("L")
    )
    assert heights[0] < heights[1]  # Down the page.
    expect(dialog.locator(".cross")).to_have_count(2)
    marked = speed.locator(".chosen").get_attribute("x1")
    dialog.get_by_role("button", name="b1").click()
    assert float(speed.locator(".chosen").get_attribute("x1")) < float(marked)


def test_imported_samples_claim_no_order(project, visit):
    samples = [
        {"contender": side, "test": "tg8", "values": {"speed": [9.0, 11.0]}} for side in (0, 1)
    ]
    results = [
        {
            "test": "tg8",
            "metric": "speed",
            "readings": [{"value": 10.0}, {"value": 10.0, "gap": 1.0}],
        }
    ]
    project.add(measured(origin="imported", method=None, samples=samples, results=results))
    dialog = first_cell(visit())
    expect(dialog).to_contain_text("9, 11")
    expect(dialog).not_to_contain_text("order")


def test_a_depth_plot_has_a_line_for_each_version_and_stands_above_its_table(project, visit):
    project.add(measured(tests={"tg8": (100, 90), "tg8 @ d512": (95, 85)}, build="old"))
    project.add(measured(tests={"tg8": (200, 90)}, day=2, build="new"))
    project.add(*(measured(f"z{n}", {"tg8": (1, 2)}) for n in range(80)))
    page = visit(viewport={"width": 1100, "height": 700})
    page.get_by_role("tab").nth(1).click()
    figure = page.locator("figure")
    expect(figure.locator(".key span")).to_have_text(["● frink new", "■ frink old", "▲ llama.cpp"])
    expect(figure).to_be_in_viewport()
    page.mouse.wheel(0, 3000)
    page.wait_for_function("scrollY > 0")
    page.get_by_role("tab").first.dispatch_event("click")
    page.get_by_role("tab").nth(1).dispatch_event("click")
    assert page.evaluate("scrollY") == 0


@pytest.mark.usefixtures("ledger")
@pytest.mark.parametrize(
    ("query", "count"), [("tg128", 4), ("llama.cpp", 4), ("far", 1), ("pp512", 1)]
)
def test_the_summarys_filter_finds_rows_on_every_machine(visit, query, count):
    page = visit()
    page.get_by_role("searchbox").fill(query)
    expect(page.locator("table.rows tbody tr:visible")).to_have_count(count)
    expect(page.get_by_text("No row matches")).to_be_hidden()


def test_the_summary_names_links_and_explains(project, visit):
    project.add(
        measured(build="v1.0"),
        measured("m2", day=2, build="v2.0"),
        measured(sides=({"name": "fork"}, {})),
    )
    project.results.write_text("# Results\n\nBuilt with **care** <img src=x> ![](x.png)\n")
    project.run("render")
    page = visit()
    expect(page.locator("#introduction")).to_have_text("Built with care <img src=x> !")
    expect(page.get_by_text("if a newer build of its subject")).to_be_visible()
    page.get_by_role("row", name="fork").get_by_role("link", name="2.00×").click()
    expect(page.get_by_role("dialog")).to_contain_text("fork vs llama.cpp")
    expect(visit("#cell=0123456789ab").get_by_text("no longer in the ledger")).to_be_visible()


@pytest.mark.usefixtures("ledger")
def test_history_keys_and_selecting_text_behave_as_in_any_page(visit):
    page = visit(viewport={"width": 1400, "height": 800})
    page.get_by_role("tab", name="Chip").click()
    for number in range(3):
        page.locator("a.cell:visible").nth(3 * number).click()
        page.mouse.move(900, 200)
        page.mouse.down()
        page.mouse.move(50, 200)
        page.mouse.up()
        expect(page.get_by_role("dialog")).to_be_visible()
        page.mouse.click(50, 200)
        page.wait_for_url(lambda url: "cell=" not in url)
    page.get_by_role("tab", name="Chip").press("Alt+ArrowRight")
    expect(page.get_by_role("tab", selected=True)).to_contain_text("Chip")
    page.go_back()
    expect(page.get_by_role("heading", name="At a glance")).to_be_visible()


@pytest.mark.usefixtures("ledger")
@pytest.mark.parametrize("width", [320, 390])
def test_evidence_fits_a_phone(visit, width):
    dialog = first_cell(visit(viewport={"width": width, "height": 700}))
    overflowing = (
        "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)"
    )
    assert (
        dialog.locator(":scope, .facts th, .facts td, .figures dd").evaluate_all(overflowing) == []
    )


@pytest.mark.usefixtures("ledger")
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_passes_axe(project, browser, scheme):
    project.run("report", "--output", "page.html")
    page = browser.new_page(color_scheme=scheme)
    page.goto((project.root / "page.html").as_uri())
    for step in (
        page.get_by_role("tab").first,
        page.get_by_role("tab").nth(1),
        page.locator("a.cell").nth(3),
    ):
        step.click()
        found = Axe().run(page)
        assert found.violations_count == 0, found.generate_report()


@pytest.mark.usefixtures("ledger")
def test_it_works_in_firefox(project, program, request):
    project.run("report", "--output", "page.html")
    options = webdriver.FirefoxOptions()
    options.binary_location = str(program("firefox-esr"))
    options.add_argument("--headless")
    # Firefox calls home as it starts, so its only way out is a port of ours that takes nothing.
    request.addfinalizer((closed := socket.socket()).close)
    closed.bind(("127.0.0.1", 0))
    proxy = {
        "type": 1,
        "socks": "127.0.0.1",
        "socks_port": closed.getsockname()[1],
        "socks_remote_dns": True,
    }
    for name, value in proxy.items():
        options.set_preference(f"network.proxy.{name}", value)
    with webdriver.Firefox(
        options, webdriver.FirefoxService(str(program("geckodriver")))
    ) as firefox:
        firefox.implicitly_wait(10)
        firefox.get((project.root / "page.html").as_uri())
        firefox.find_element("id", "filter").send_keys("beta")
        assert firefox.find_element("css selector", "figure svg").is_displayed()
        firefox.find_element("css selector", "tr:not([hidden]) a.cell").click()
        assert "2.00× (1.94–2.06)" in firefox.find_element("css selector", "dialog[open]").text
        assert len(firefox.find_elements("css selector", "dialog svg")) == 4
        firefox.back()
        assert not firefox.find_element("css selector", "dialog:not([open])").is_displayed()
