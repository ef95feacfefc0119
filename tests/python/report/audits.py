"""What an audit may claim, on the pages that e2e/proxy/scripted.rs wrote."""

from browser import main, on, says, step


def open_last_session(page):
    page.locator("#grid button:enabled").last.click()
    page.locator(".timeline").wait_for()


@on("unchecked")
def with_no_call_checked_nothing_is_claimed(page):
    says(page.locator("main"), "1 call could not be checked", "no call to rule on")
    text = page.locator("main").text_content()
    assert not any(claim in text for claim in ["kept to the", "No rule broken", "out of bounds"])


@on("audit")
def a_refused_write_was_only_tried_and_a_late_record_may_have_existed(page):
    open_last_session(page)
    says(step(page, "/refund"), "Tried to write O-1", "HTTP 403")
    says(step(page, "GET /orders/O-3"), "created or changed after the as-of time")
    assert "Wrote" not in page.locator(".timeline").text_content()


@on("record")
def a_server_that_failed_has_answered_and_refused_nothing(page):
    says(page.locator(".store"), "5 calls, 1 refused, 1 outage")
    open_last_session(page)
    says(page.locator("#run"), "answered 500 to GET /orders/500")


main()
