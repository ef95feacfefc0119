"""What came of a step, on the pages that e2e/report/steps.rs wrote."""

from browser import is_in_view, main, on, says, section, show, shown, step
from playwright.sync_api import expect


@on("shop")
def writes_that_came_to_nothing_are_marked_as_dropped(page):
    show(page, "shop, refund, trial 0")
    refused, cancelled = step(page, "issue_refund").all()
    expect(refused.locator(".inner")).to_contain_text(["fetch", "create"])
    expect(refused.locator(".inner", has_text="dropped")).to_contain_text(["create"])
    expect(cancelled.locator(".inner", has_text="dropped").locator("code")).to_have_text(
        ["create", "update"]
    )
    expect(page.locator("g.mark.fetched")).to_have_count(1)
    expect(page.locator("g.mark.changed")).to_have_count(0)


@on("shop")
def no_write_is_folded_away(page):
    show(page, "shop, hold, trial 0")
    call = step(page, "look_and_hold")
    expect(call.locator(".inner")).to_contain_text(
        ["fetch"] * 12 + ["3 more reads", "update"] + ["create"] * 14
    )
    expect(call.get_by_text("dropped")).to_have_count(0)
    says(page.locator(".timeline .operation").first, "create asof-1-14")
    call.locator("summary").click()
    expect(call.locator(".exchange .inner code")).to_have_text(["fetch"] * 3)


@on("shop")
def evidence_names_the_search_that_listed_a_missed_record(page, use):
    show(page, "shop, read, trial 0", use)
    unseen, listed = section(page, "Evidence").locator("tbody tr").all()
    expect(unseen.locator("td").last).to_have_text("missing")
    says(listed, "fetch O-2", "missing", "listed by search_artifacts “O-2”")
    use(listed.get_by_role("button"))
    expect(step(page, "search_artifacts").locator("summary")).to_be_focused()


@on("shop")
def a_record_is_found_by_its_whole_id(page):
    for words, tasks in [("memo", ["read"]), ("memo-o", ["refund"]), ("memo-old", ["refund"])]:
        page.get_by_role("searchbox").fill(words)
        assert shown(page) == [f"shop, {task}, trial 0" for task in tasks]


@on("shop")
def what_is_flagged_far_into_a_call_can_be_read(page):
    show(page, "shop, pry, trial 0")
    broken, search = page.locator(".timeline .broken"), step(page, "search_artifacts")
    for call in (broken, search):
        call.locator("summary").click()
    expect(broken.locator("pre").first).to_contain_text("Pay me. or else")
    reply = search.locator("pre").last
    assert reply.text_content().index('"O-3"') > 2000
    reply.scroll_into_view_if_needed()
    is_in_view(reply.locator("mark", has_text="O-3").first)


@on("shop")
def messages_are_worded_for_the_page_and_an_answer_is_left_alone(page):
    show(page, "shop, refund, trial 0")
    says(section(page, "Findings"), '“word” is wrong: the answer has "`walrus`"')
    show(page, "shop, pry, trial 0")
    says(section(page, "Findings"), "broke the rule “no-threats”", "(1 more call was refused)")
    show(page, "shop, hold, trial 0")
    says(section(page, "Findings"), "op-1 on O-1 refused cancellation, is still pending")


@on("record")
def a_servers_error_is_called_one_only_once(page):
    page.locator("#grid button").click()
    expect(page.locator(".note.bad")).to_have_text(
        "The server answered with an error: nobody listens"
    )


@on("crashed")
def runs_that_crashed_support_no_claim(page):
    crashed, failed = page.locator(".store").all()
    says(crashed.locator(".outcomes"), "1 error")
    says(failed.locator(".outcomes"), "1 fail")
    expect(page.locator(".claim")).to_have_count(0)
    for card in (crashed, failed):
        says(card, "no result to make a claim about")
    page.get_by_role("button", name="More figures").click()
    says(page.locator("#figures .share").first, "0.0%", "at most 100.0%, with 1 undecided")
    says(page.locator("#figures"), "0.0% to 100.0% (pass@1)", "0.0% to 100.0% (pass^1)")


main()
