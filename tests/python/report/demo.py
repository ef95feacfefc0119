"""The page that `asof demo` wrote."""

from collections import Counter

from browser import fits, is_uncut, main, on, says, section, show, shown, step
from playwright.sync_api import expect


@on("demo")
def the_cases_that_it_prints_lead_to_their_runs(page, use):
    expect(page.locator(".store h2")).to_have_text(["careful", "hasty", "blind", "snoop"])
    finality, separation = page.locator("#cases table").all()
    expect(finality.locator("td:nth-child(3)")).to_have_text(["pass", "fail", "unresolved"])
    expect(separation.locator("td:nth-child(2)")).to_have_text(["pass", "pass", "fail"])
    fits(page)
    link = finality.get_by_role("link", name="snapshot")
    use(link)
    expect(section(page, "Open effects")).to_contain_text("snapshot does not wait for it")
    page.keyboard.press("Escape")
    expect(link).to_be_focused()
    use(separation.get_by_role("link", name="shared"))
    expect(page.locator("#run-heading")).to_contain_text("hold-ticket-in-review")
    says(step(page, "op-1 of another run"), "TKT-11", "succeeded")


@on("demo")
def a_record_finds_the_runs_that_touched_or_missed_it(page):
    page.get_by_role("searchbox").fill("PR-1")
    # `asof trace --artifact PR-1` finds eight. The blind agent missed it without seeing it named.
    stores = Counter(name.split(",")[0] for name in shown(page))
    assert stores == {"careful": 3, "hasty": 2, "blind": 1, "snoop": 3}, stores
    page.get_by_role("searchbox").fill("PR-4")
    page.get_by_label("store", exact=True).select_option(label="hasty")
    for task in ("perspective-68c81adb075b", "counterfactual-e6d38297ab4b"):
        show(page, f"hasty, {task}, trial 0")
        says(section(page, "Findings"), "never fetched PR-4")


@on("demo")
def four_stores_fit_side_by_side(page):
    page.set_viewport_size({"width": 901, "height": 900})
    is_uncut(page.locator(".card, #grid .name"))


main()
