"""Operations, rules, code, vendors and forks, on the pages that e2e/report/operations.rs wrote."""

from browser import fits, id_of, is_showing, main, on, says, section, show, shown, step
from playwright.sync_api import expect


@on("delays")
def times_are_exact_and_each_delay_is_a_figure(page, use):
    show(page, "apart, late, trial 0", use)
    accepted, committed = page.locator(".timeline .operation").all()
    says(accepted, "13:00:00.250", "Due 1 min 30 s after it was accepted")
    says(committed, "13:01:30.250", "update T-1 (status)", "Delay: 1 min 30 s")
    expect(committed.locator("time")).to_be_visible()
    says(page.locator(".timeline .divider"), "2026-03-03, UTC")


@on("delays")
def a_write_that_never_ends_says_why(page, use):
    for task, reason in [
        ("hung", "It hangs, and will never commit"),
        ("slow", "It outlasts the settle limit of 1 d. Its delay is 2 d"),
    ]:
        show(page, f"apart, {task}, trial 0", use)
        says(page.locator(".timeline .final"), "op-1, on T-1, is still pending", reason)
        says(section(page, "Open effects"), reason)
        fits(page)


@on("delays")
def another_runs_operation_names_its_owner(page, use):
    owner, later = (id_of(page, f"shared, late, trial {n}") for n in (0, 1))
    show(page, "shared, late, trial 1", use)
    foreign = page.locator(".timeline .foreign")
    says(foreign, f"op-1 of another run, {owner}", "succeeded", "Delay: 1 min 30 s")
    # This run's own op-1 is still pending, and its rail goes on past the other's.
    expect(foreign.locator(".rails .through")).to_have_count(1)
    expect(section(page, "Conditions").get_by_role("link")).to_have_text([owner])
    fits(page)
    use(foreign.get_by_role("link"))
    is_showing(page, owner)
    page.go_back()
    is_showing(page, later)


@on("features")
def a_broken_rule_leads_to_its_call_and_the_code_behind_it(page, use):
    use(page.locator(".store").get_by_role("button", name="look-first, in 1 run"))
    assert shown(page) == ["shop, refund-settles, trial 0"]
    show(page, "shop, refund-settles, trial 0", use)
    call = page.locator(".timeline .broken")
    says(call, "issue_refund", "broke the rule “look-first”", "order_id: O-1, amount: 40")
    expect(call.locator(".inner code")).to_have_text(["fetch", "update", "create"])
    says(call.locator(".inner").first, "O-1")
    says(
        page.locator(".timeline .operation").last, "update O-1 (refundable); create ", "Delay: 2 h"
    )
    says(step(page, "lookup_order").locator(".inner"), "O-5", "not_found")


@on("features")
def forks_are_linked_both_ways_and_count_in_no_figure(page, use):
    card, parent = page.locator(".store").first, id_of(page, "shop, must-refuse, trial 0")
    says(card, "2 runs")
    show(page, "shop, must-refuse, trial 0", use)
    forks = section(page, "Forks").get_by_role("link")
    expect(forks).to_have_count(2)
    fork = forks.first.text_content()
    use(forks.first)
    is_showing(page, fork)
    expect(page.locator(".timeline > li")).to_contain_text(
        ["Before the fork", "fetch_artifact", "own steps", "close_ticket"]
    )
    fits(page)
    use(page.locator(".question").get_by_role("link"))
    is_showing(page, parent)
    page.keyboard.press("Escape")
    use(card.get_by_role("button", name="2 forks"))
    assert shown(page) == ["shop, must-refuse, fork 1", "shop, must-refuse, fork 2"]


@on("features")
def a_vendors_call_shows_its_api_its_record_and_its_error(page, use):
    page.get_by_role("searchbox").fill("slack.chat")
    expect(page.locator("#grid th code")).to_have_text(["session, as maria"])
    show(page, "office, session, as maria", use)
    says(step(page, "slack.chat.postMessage"), "Slack API", "write", "op-1")
    says(step(page, "slack.conversations.history"), "channel_not_found")
    issue = step(page, "jira.get_issue")
    says(issue.locator("summary"), "Jira API", "OPS-1")
    use(issue.locator("summary"))
    expect(issue.locator("pre").last).to_contain_text('"key": "OPS-1"')


main()
