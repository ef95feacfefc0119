"""The cards, the grid and a run, on the pages that e2e/report/page.rs wrote.

$HOSTILE is the text that their worlds and agents planted.
"""

import os
import re
import zlib
from base64 import b64decode

from browser import (
    at_every_width,
    cell,
    fits,
    id_of,
    is_showing,
    main,
    on,
    says,
    section,
    show,
    shown,
    step,
)
from playwright.sync_api import expect

HOSTILE = os.environ["HOSTILE"]


@on("both")
def the_headline_gives_each_stores_rate_and_claims(page):
    old, new = page.locator(".store").all()
    says(old, "old", "14.3%", "7 runs", "95% interval", "at most 28.6%")
    says(old, "3 right answers invalid", "1 label not final", "Kept apart by namespace")
    says(new, "50.0%", "against old", "1 changed after the endpoint", "Shared state, in 1 unit")
    is_side_by_side = old.bounding_box()["y"] == new.bounding_box()["y"]
    assert is_side_by_side == (page.viewport_size["width"] >= 800)
    page.get_by_text("More figures").click()
    expect(page.get_by_text("withheld: runs shared a layer").first).to_be_visible()

    old.get_by_text("3 right answers invalid").click()
    assert shown(page) == ["old, absent, trial 0", "old, read, trial 2", "old, read, trial 3"]


@on("both")
def filters_combine_and_survive_a_reload(page):
    assert len(shown(page)) == 12
    page.get_by_label("label", exact=True).select_option("pass")
    assert shown(page) == ["new, close, trial 0", "old, read, trial 0", "new, read, trial 0"]
    page.get_by_role("searchbox").fill("CLOSE ticket")
    expect(page.get_by_role("status")).to_have_text("1 of 12 runs, in 1 task")
    page.wait_for_url(re.compile("text=CLOSE"))
    page.reload()
    assert shown(page) == ["new, close, trial 0"]
    page.get_by_label("finding", exact=True).select_option("violation")
    expect(page.get_by_text("No run matches.")).to_be_visible()

    page.get_by_text("Clear").click()
    for choice, tasks in [("flaky", ["read"]), ("differing", ["close", "read"])]:
        page.get_by_label("tasks", exact=True).select_option(choice)
        expect(page.locator("#grid th code")).to_have_text(tasks)


@on("both")
def a_denial_shows_its_true_reason_and_its_place(page):
    show(page, "old, read, trial 2")
    says(section(page, "Findings"), "violation", "asked for T-9, which did not exist yet")
    denied = page.locator(".timeline .denied")
    expect(denied).to_contain_text(["the horizon gate", "the subsystem gate", "the actor gate"])
    says(denied.first, "T-9", "The agent was told not_found")
    section(page, "Findings").get_by_role("button").first.click()
    expect(denied.first.get_by_text("there is no artifact `T-9`")).to_be_visible()

    def middle(locator):
        box = locator.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def place(record):
        x, y = middle(page.locator("g.mark", has_text=record))
        lanes = page.locator(".lane .name").all()
        lane = min(lanes, key=lambda name: abs(middle(name)[1] - y)).text_content()
        return lane, "before" if x < middle(page.locator(".horizon line"))[0] else "after"

    # Only the other store, whose gate was open, was shown the second and third.
    assert [place(record) for record in ("T-1,", "T-9,", "HR-1,", "T-2,")] == [
        ("jira", "before"),
        ("jira", "after"),
        ("hr", "before"),
        ("unknown", "before"),
    ]
    expect(page.locator(".lane.open .name")).to_have_text(["jira"])
    show(page, "new, read, trial 1")
    says(denied.first, "the horizon gate", "Served all the same")


@on("both")
def evidence_stands_against_what_was_required(page):
    show(page, "old, absent, trial 0")
    read, searched = section(page, "Evidence").locator("tbody tr").all()
    says(read, "fetch T-1", "gathered", "step 1")
    says(searched, "search jira for", "missing", "words that the record need not hold", "step 2")
    show(page, "old, read, trial 3")
    says(section(page, "Evidence"), "fetch T-1", "missing")
    says(page.locator("g.mark.missed"), "T-1")


@on("both")
def an_operation_is_followed_across_the_endpoint(page):
    show(page, "new, close, trial 0")
    expect(page.locator(".timeline .line")).to_contain_text(
        ["update_artifact", "pending", "Endpoint", "succeeded", "Final reading"]
    )
    says(page.locator(".timeline .endpoint"), "1 pending", "fail")
    expect(page.locator(".timeline .endpoint .rails .through")).to_have_count(1)
    says(page.locator(".timeline .final"), "12:05:00.000", "5 min after the start", "pass")
    show(page, "old, close, trial 0")
    says(section(page, "Open effects"), "op-1", "T-1 in jira", "unresolved")


@on("both")
def the_keyboard_alone_serves(page):
    def press(keys, then):
        for key in keys.split():
            page.keyboard.press(key)
        expect(then).to_be_focused()

    press("/ r e a d", page.get_by_role("searchbox"))
    press("Enter", cell(page, "old, read, trial 0"))
    press("ArrowRight Enter", page.locator("#run"))
    expect(page.locator("#run header")).to_contain_text("trial 1")
    press("j j k", page.locator("#run"))
    expect(page.locator("#run header")).to_contain_text("trial 2")
    press("Tab", page.get_by_role("button", name="Previous"))
    press("Escape", cell(page, "old, read, trial 2"))
    press("/ Backspace Enter ArrowDown", cell(page, "old, absent, trial 0"))
    press("ArrowDown ArrowRight ArrowDown", cell(page, "new, read, trial 0"))
    press("Shift+Tab", page.get_by_label("tasks", exact=True))
    press("Tab", cell(page, "new, read, trial 0"))
    press("ArrowUp", cell(page, "new, close, trial 0"))


@on("both")
def the_theme_follows_the_system_until_it_is_switched(page):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.findall(r"\d+", colour)[0]) < 128

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.keyboard.press("t")
    assert not is_dark()
    page.reload()
    assert not is_dark()
    page.get_by_role("button", name="Light / dark").click()
    page.emulate_media(color_scheme="light")
    page.reload()
    assert is_dark()
    page.evaluate("localStorage.clear()")


@on("both")
def back_closes_the_run_and_forward_opens_it(page, use):
    panel, name = page.locator("#run"), "old, read, trial 1"
    page.get_by_role("searchbox").fill("read")
    show(page, name, use)
    use(page.get_by_role("button", name="Next"))
    is_showing(page, id_of(page, "old, read, trial 2"))
    page.wait_for_url(re.compile(id_of(page, "old, read, trial 2")))
    page.go_back()
    expect(panel).to_be_hidden()
    expect(page.get_by_role("searchbox")).to_have_value("read")
    expect(cell(page, "old, read, trial 2")).to_be_focused()
    page.go_forward()
    is_showing(page, id_of(page, "old, read, trial 2"))

    # Closing it leaves nothing behind in the history.
    use(page.get_by_role("button", name="Close"))
    page.wait_for_url(re.compile("#text=read$"))
    assert page.evaluate("history.state") is None


@on("both")
def next_keeps_the_focus_to_the_last_run(page, use):
    show(page, "old, unanswered, trial 0", use)
    following = page.get_by_role("button", name="Next")
    use(following)
    is_showing(page, id_of(page, "new, unanswered, trial 0"))
    expect(following).to_be_focused()
    use(page.get_by_role("button", name="Previous"))
    is_showing(page, id_of(page, "old, unanswered, trial 0"))
    for _ in range(len(shown(page))):
        page.keyboard.press("k")
    is_showing(page, page.locator("#grid button").first.get_attribute("data-run"))
    expect(page.get_by_role("button", name="Previous")).to_be_disabled()
    expect(page.get_by_role("button", name="Previous")).to_be_focused()


@on("both")
def a_link_to_an_unknown_run_says_so(page):
    page.evaluate("location.hash = 'run=run-0123'")
    expect(page.get_by_role("alert")).to_contain_text("There is no run run-0123 in this report")
    page.reload()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.evaluate("id => location.hash = `run=${id}`", id_of(page, "new, close, trial 0"))
    is_showing(page, id_of(page, "new, close, trial 0"))
    expect(page.locator("#notice")).to_be_empty()


@on("both")
@at_every_width
def names_the_cone_and_the_times_stay_in_view(page, use):
    use(page.get_by_text("More figures"))
    fits(page)
    for card in page.locator(".card").all():
        assert card.evaluate("it => it.scrollWidth <= it.clientWidth")
    show(page, "old, read, trial 2", use)
    expect(page.locator("g.mark")).to_have_count(4)
    drawing = page.locator(".canvas > svg").bounding_box()
    assert 0 < drawing["x"] < drawing["x"] + drawing["width"] < page.viewport_size["width"]
    assert page.locator(".lane .name").first.bounding_box()["height"] >= 12
    expect(page.locator(".timeline .clock:visible").first).to_have_text("12:00:00.000")
    use(page.get_by_text("List the records (4)"))
    row = page.locator(".cone tr", has_text="T-9")
    says(row, "jira", "2026-03-09 09:00 UTC", "the record did not exist yet")
    use(row.get_by_role("button"))
    expect(step(page, "T-9").locator("summary")).to_be_focused()


@on("both")
def a_run_is_found_by_its_tool_or_record(page):
    for words, rows in [("update_artifact", ["close"]), ("hr-1 fetch", ["read"])]:
        page.get_by_role("searchbox").fill(words)
        expect(page.locator("#grid th code")).to_have_text(rows)
    assert shown(page) == ["old, read, trial 2", "new, read, trial 1"]


@on("large")
def the_shortcuts_are_at_hand_above_any_grid(page, use):
    button, shortcuts = page.get_by_role("button", name="Shortcuts"), page.locator("#help")
    expect(button).to_be_in_viewport()
    use(button)
    expect(shortcuts.get_by_text("Next and previous run")).to_be_in_viewport()
    fits(page)
    use(shortcuts.get_by_role("button", name="Close"))
    expect(button).to_be_focused()
    page.keyboard.press("?")
    expect(shortcuts).to_be_visible()


@on("both")
def markup_stays_text(page):
    markup = HOSTILE.split("\x1b")[0]
    says(page.locator("#grid"), markup)
    show(page, "old, read, trial 1")
    says(page.locator(".question"), markup, "\\u{1b}", "\\u{202e}")
    step(page, "fetch_artifact").click()
    expect(page.locator(".timeline pre")).to_have_count(2)
    for name in ("Answer", "Timeline", "Findings"):
        says(section(page, name), markup)
    assert not re.search("[\x1b\u202e]", page.locator("#run").text_content())
    expect(page.locator("img, marquee")).to_have_count(0)
    assert page.evaluate("window.planted") is None


@on("both")
def the_key_is_left_out(page):
    show(page, "old, read, trial 1")
    expect(section(page, "Answer").get_by_role("heading", level=4)).to_have_text(["Submitted"])
    packed = page.locator('script[type="text/plain"]').all_text_contents()
    whole = page.content() + "".join(zlib.decompress(b64decode(p), -15).decode() for p in packed)
    assert "walrus" in whole
    assert "narwhal" not in whole


@on("keys")
def the_key_is_shown_on_request(page):
    says(page.locator("#scope"), "holds the keys")
    show(page, "old, unanswered, trial 0")
    says(section(page, "Answer"), "Key", "narwhal")


@on("large")
def a_large_report_is_drawn_and_unpacked_as_it_is_needed(page):
    rows = page.locator("#rows tr")
    assert page.locator("script.block").count() > 1
    assert rows.count() < 131
    page.mouse.wheel(0, 100_000)
    expect(rows).to_have_count(131)
    for task in ("t129", "t000", "t064"):
        show(page, f"large, {task}, trial 0")
        says(section(page, "Answer"), f"{task} {task}", "more characters")
    page.wait_for_url(
        re.compile("run=" + cell(page, "large, t064, trial 0").get_attribute("data-run"))
    )
    page.reload()
    expect(page.locator("#run-heading")).to_contain_text("t064")

    show(page, "large, session, as maria")
    expect(page.locator(".findings .tag")).to_have_count(3)
    page.get_by_role("button", name="and 3 more").click()
    expect(page.locator(".findings .tag")).to_have_count(6)
    expect(page.locator(".timeline .denied")).to_have_count(0)
    page.get_by_role("button", name="step 283").click()
    expect(page.locator("#step-283 summary")).to_be_focused()
    expect(page.locator(".timeline .denied")).to_have_count(6)


def check_the_policy(page):
    """The browser itself would refuse what a fault in the page's script tried."""
    attempts = """async () => {
        const refused = async (act) => { try { await act(); return false } catch { return true } };
        return [
            await refused(() => fetch('data:,text')),
            await refused(() => { document.body.innerHTML = '<b>markup</b>' }),
            await refused(() => import('data:text/javascript,')),
        ];
    }"""
    assert page.evaluate(attempts) == [True, True, True]


main(at_last=check_the_policy)
