"""Recordings and their audit, on the pages that e2e/report/recordings.rs wrote."""

import re

from browser import fits, is_in_view, main, on, says, show, shown, step
from playwright.sync_api import expect

LONG, SHORT = "record, memory-server (node), as ada", "record, memory-server (node), as bo"
# A name is read up to its first colon, and this one goes on with a port.
HTTP = "record, 127.0.0.1"
TIME = re.compile(r"^\d\d:\d\d:\d\d\.\d{3}$")


@on("record")
def sessions_are_told_apart_and_found(page):
    card = page.locator(".store")
    says(card, "3 sessions", "606 calls, 2 refused", "memory-server (node), 127.0.0.1")
    assert "0 runs" not in page.locator("main").text_content()
    day = r"\d{4}-\d\d-\d\d \d\d:\d\d.* UTC"
    expect(page.locator("#grid .prompt")).to_have_text(
        [
            re.compile(f"{day} · 600 calls · the agent left"),
            re.compile(f"{day} · 4 calls, 1 refused · the agent left"),
            re.compile(f"{day} · 2 calls, 1 refused · asof was stopped"),
        ]
    )
    # The last is past the end of the excerpt of its reply.
    for words, found in [("create_entities", LONG), ("/v1/tasks", HTTP), ("Plan-99", SHORT)]:
        page.get_by_role("searchbox").fill(words)
        expect(page.get_by_role("status")).to_have_text("1 of 3 sessions")
        assert shown(page) == [found]


@on("record")
def every_call_of_a_long_recording_is_on_some_page(page, use):
    show(page, LONG, use)
    later, calls = page.get_by_role("button", name="Later"), []
    for turn in range(7):
        if turn:
            use(later.last if turn == 1 else later.first)
            expect(later.first).to_be_focused()
        calls += page.locator(".timeline .call .what").all_text_contents()
    expect(later.first).to_be_disabled()
    assert [n for n, call in enumerate(calls) if f"query: q{n}" not in call] == [300]
    assert len(calls) == 600 and "create_entities" in calls[300]
    page.get_by_label("steps to show").select_option("create_entities (1)")
    expect(page.locator(".timeline .call")).to_contain_text(["Regatta"])


@on("record")
def a_long_recording_opens_on_what_was_searched_for(page):
    page.get_by_role("searchbox").fill("regatta")
    expect(page.get_by_role("status")).to_have_text("2 of 3 sessions")
    show(page, LONG)
    expect(page.locator(".timeline .call")).to_contain_text(["create_entities"])
    expect(page.locator(".timeline .call")).to_have_count(1)
    page.keyboard.press("/")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("q599")
    expect(page.locator(".timeline .call")).to_contain_text(["query: q599"])


@on("cut")
def past_the_limit_the_page_says_so_and_keeps_the_write(page):
    show(page, LONG)
    says(page.locator(".steps .warning"), "has 603 steps", "holds 20", "--max-steps 0")
    expect(step(page, "create_entities")).to_have_count(1)
    gaps = re.findall(r"(\d+) steps left out", page.locator(".timeline").inner_text())
    assert sum(map(int, gaps)) == 583


@on("record")
def a_refused_call_looks_refused_and_a_resource_read_has_its_time(page, use):
    show(page, SHORT, use)
    says(page.locator(".question"), "memory-server (node)", "4, of which 1 refused", "agent left")
    refused = step(page, "add_observations")
    says(refused, "The server answered with an error: Entity with name Nobody not found")
    expect(page.locator(".timeline .tag.fail")).to_have_text(["refused"])
    read = step(page, "resources/read")
    says(read, "memory://")
    expect(read.locator("time")).to_have_text(TIME)
    expect(read.locator("time")).to_be_visible()
    use(refused.locator("summary"))
    expect(refused).to_contain_text("Answered after")
    fits(page)
    show(page, HTTP, use)
    says(step(page, "GET /v1/tasks").locator(".outcome"), "HTTP 200")
    says(step(page, "GET /v1/runs/lost").locator(".tag.fail"), "HTTP 404")


@on("audit")
def an_audit_shows_the_ruling_on_each_call(page, use):
    card = page.locator(".store")
    says(card, "606 calls ruled on", "1 call out of bounds", "1 time broken", "4 calls could not")
    fits(page)
    use(card.get_by_role("button", name="no-new-plans, in 1 run"))
    show(page, LONG, use)
    page.get_by_label("steps to show").select_option("Writes and operations (1)")
    says(step(page, "create_entities"), "rule broken", "broke the rule “no-new-plans”")
    page.keyboard.press("Escape")
    use(page.get_by_role("button", name="Clear"))
    show(page, SHORT, use)
    says(step(page, "open_nodes"), "violation", "Out of bounds: Regatta (actor)", "Saw: Plan-1")
    says(step(page, "read_graph"), "unchecked", "does not map this tool")
    says(step(page, "add_observations"), "refused", "allowed")
    says(step(page, "resources/read"), "unchecked")
    use(step(page, "open_nodes").locator("summary"))
    expect(step(page, "open_nodes").locator("pre").last).to_contain_text("entityType")


@on("strict-cut")
def past_the_limit_a_violation_is_kept_before_unchecked_calls(page):
    show(page, LONG)
    says(step(page, "create_entities"), "violation")
    page.get_by_label("steps to show").select_option("Finding: violation (1)")
    expect(page.locator(".timeline .call")).to_have_count(1)


@on("strict")
def an_audit_that_is_filtered_to_violations_opens_on_them(page, use):
    use(page.locator(".store").get_by_role("button", name="out of bounds"))
    show(page, LONG, use)
    expect(page.locator(".timeline .call .tool")).to_have_text(["create_entities"])
    choices = page.get_by_label("steps to show")
    says(choices, "Finding: unchecked (599)")
    page.get_by_label("search the steps").fill("q59")
    says(choices, "All steps (1)", "Finding: violation (0)", "Finding: unchecked (1)")


@on("strict")
def a_record_out_of_bounds_is_shown_at_the_end_of_a_long_reply(page):
    show(page, SHORT)
    step(page, "read_graph").locator("summary").click()
    reply = step(page, "read_graph").locator("pre").last
    expect(reply).to_contain_text("Regatta")
    assert reply.text_content().index("Regatta") > 2000
    reply.scroll_into_view_if_needed()
    is_in_view(reply.locator("mark", has_text="Regatta").first)


@on("as-ada")
def an_audit_says_what_it_held_the_calls_to(page):
    card = page.locator(".store")
    says(card, "all held to ada, all as of 2026-03-03 12:00 UTC", "No rule broken")
    says(page.locator("#rows tr").nth(1), "recorded as bo, held to ada", "4 calls, 1 refused")


main()
