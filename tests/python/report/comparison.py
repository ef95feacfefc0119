"""Stores side by side, on the page that e2e/report/page.rs wrote."""

from browser import main, on, says, shown
from playwright.sync_api import expect


@on("stores")
def a_difference_comes_with_its_warning_or_its_reason(page):
    before, after, edited, moved = page.locator(".store").all()
    expect(before.locator(".warning")).to_have_count(0)
    says(after, "\N{MINUS SIGN}43.8 points against before", "8 tasks, 95% interval")
    says(after.locator(".warning"), "--mode (zero-shot here, tools in before)", "not only in their")
    says(edited, "Cannot be paired with before: no task pairs", "was edited: “task-0”")
    says(moved, "7 tasks")
    says(moved.locator(".warning"), "The worlds differ in the records.")


@on("stores")
def the_tasks_that_got_worse_are_listed_with_their_rates(page, use):
    changes, moved = page.locator("#changes .card").all()
    use(moved.get_by_text("1 task edited, left out"))
    says(moved, "task-0")
    rates = changes.locator("li")
    says(changes, "7 of 8 tasks got worse", "7 tasks always passed and now failed")
    expect(rates).to_have_count(5)
    says(rates.first, "task-3", "too few trials to judge: 100.0% → 0.0%")
    says(rates.last, "100.0% → 50.0%")
    use(changes.get_by_text("2 more got worse"))
    use(changes.get_by_text("1 got better"))
    expect(rates).to_have_count(8)
    says(rates.last, "task-7", "0.0% → 50.0%")
    use(changes.get_by_role("button", name="task-3"))
    assert {name.split(", ")[1] for name in shown(page)} == {"task-3"}
    expect(page.locator("#grid button:focus")).to_be_in_viewport()


main()
