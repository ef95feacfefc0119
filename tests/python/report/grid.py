"""The reader's place, and what fits the window, on the pages that e2e/report/grid.rs wrote."""

import re

from browser import fits, has_focus_in_view, is_in_view, is_uncut, main, on, shown
from playwright.sync_api import expect

STORES = [f"nightly-2026-03-01-large-model-{end}" for end in "abcd"]

# Whether the label that a narrow screen gives a store's part of a row has room for all of its text.
LABEL_IS_WHOLE = """it => {
    const label = getComputedStyle(it, '::before');
    const pen = Object.assign(new OffscreenCanvas(1, 1).getContext('2d'), {font: label.font});
    const lines = Math.round(parseFloat(label.height) / parseFloat(label.lineHeight));
    return parseFloat(label.width) * lines + 2 >= pen.measureText(it.dataset.column).width;
}"""


def tasks_shown(page):
    return {name.split(", ")[1] for name in shown(page)}


@on("one")
def the_run_last_read_is_in_view_with_the_focus(page):
    cells = page.locator("#grid button")
    page.keyboard.press("g")
    for last, close in [(20, lambda: page.keyboard.press("Escape")), (40, page.go_back)]:
        page.keyboard.press("Enter")
        expect(page.locator("#run")).to_be_visible()
        for _ in range(20):
            page.keyboard.press("j")
        page.wait_for_url(re.compile(cells.nth(last).get_attribute("data-run")))
        close()
        page.wait_for_url(lambda url: "run=" not in url)
        has_focus_in_view(cells.nth(last))
    page.evaluate("scrollTo(0, 0)")
    page.keyboard.press("g")
    has_focus_in_view(cells.nth(40))


@on("one")
def the_focus_stays_in_view_as_more_rows_are_drawn(page):
    cells, more = page.locator("#grid button"), page.get_by_role("button", name="Show more rows")
    drawn = cells.count()
    page.keyboard.press("g")
    page.keyboard.press("Tab")
    has_focus_in_view(more)
    page.keyboard.press("Enter")
    has_focus_in_view(cells.nth(drawn))


@on("one")
def end_and_home_lead_to_the_last_run_and_the_first(page):
    cells = page.locator("#grid button")
    page.keyboard.press("g")
    page.keyboard.press("End")
    expect(cells).to_have_count(145)
    has_focus_in_view(cells.last)
    page.keyboard.press("Home")
    has_focus_in_view(cells.first)


def the_widest_row_fits(page):
    page.get_by_role("searchbox").fill("wide")
    for width in (901, 1000, 1200):
        page.set_viewport_size({"width": width, "height": 900})
        is_uncut(page.locator(".card, #grid .name"))
        fits(page)


@on("one")
def thirty_trials_wrap(page):
    the_widest_row_fits(page)


@on("two")
def the_trials_of_two_stores_wrap(page):
    the_widest_row_fits(page)


@on("four")
def long_store_names_are_shown_to_their_end(page):
    page.get_by_role("searchbox").fill("task_7")
    for width in (901, 1280):
        page.set_viewport_size({"width": width, "height": 900})
        expect(page.locator("#grid .trials")).to_have_text(STORES)
        is_uncut(page.locator("thead th"))
    page.set_viewport_size({"width": 390, "height": 900})
    for part in page.locator(".by-store td[data-column]:visible").all():
        assert part.evaluate(LABEL_IS_WHOLE)
    store = page.get_by_label("store", exact=True)
    store.select_option(label=STORES[1])
    assert (
        store.bounding_box()["width"] > page.locator(".store h2").last.bounding_box()["width"] * 0.8
    )


@on("two")
def a_task_that_got_worse_leads_to_itself_alone(page, use):
    use(page.locator("#changes").get_by_role("button", name="task_1", exact=True))
    assert tasks_shown(page) == {"task_1"}
    expect(page.get_by_label("task", exact=True)).to_have_value("task_1")
    page.get_by_label("task", exact=True).select_option("")
    page.get_by_role("searchbox").fill("task_11")
    assert tasks_shown(page) == {"task_11"}


@on("two")
def back_from_the_grid_returns_to_the_list_that_was_left(page, use):
    page.set_viewport_size({**page.viewport_size, "height": 400})
    link = page.locator("#changes").get_by_role("button", name="task_10")
    link.scroll_into_view_if_needed()
    left = page.evaluate("scrollY")
    assert left > 0
    use(link)
    has_focus_in_view(page.locator("#grid button").first)
    page.go_back()
    has_focus_in_view(link)
    assert page.evaluate("scrollY") == left
    expect(page.get_by_role("status")).to_have_text("290 runs, in 116 tasks")
    page.go_forward()
    has_focus_in_view(page.locator("#grid button").first)
    assert tasks_shown(page) == {"task_10"}


@on("two")
def a_link_with_only_a_filter_opens_on_its_rows(page):
    report = page.url
    page.set_viewport_size({**page.viewport_size, "height": 500})
    for link, tasks in [("label=fail", {"task_1", "task_10"}), ("text=task_7", {"task_7"})]:
        page.goto("about:blank")
        page.goto(f"{report}#{link}")
        expect(page.locator("#rows tr")).to_have_count(len(tasks))
        is_in_view(page.locator("#grid button:enabled").first)
        assert tasks_shown(page) == tasks


@on("two")
def a_filters_counts_follow_the_other_filters(page):
    label, finding = (page.get_by_label(name, exact=True) for name in ("label", "finding"))
    expect(label.locator("option")).to_have_text(["Any label", "pass (288)", "fail (2)"])
    page.get_by_label("store", exact=True).select_option("1")
    label.select_option("pass")
    expect(label.locator("option")).to_have_text(["Any label", "pass (143)", "fail (2)"])
    expect(finding.locator("option")).to_have_text(["Any finding", "wrong answer (0)"])
    page.get_by_role("searchbox").fill("task_10")
    expect(label.locator("option")).to_have_text(["Any label", "pass (0)", "fail (1)"])


@on("two")
def a_link_to_what_the_page_lacks_says_so(page):
    for name, value in [("finding", "violation"), ("store", "7"), ("rule", "none"), ("task", "x")]:
        page.evaluate("hash => location.hash = hash", f"label=fail&{name}={value}")
        expect(page.get_by_role("alert")).to_contain_text(f"no {name} “{value}” in this report")
        is_in_view(page.get_by_role("alert"))
        assert tasks_shown(page) == {"task_1", "task_10"}


main()
