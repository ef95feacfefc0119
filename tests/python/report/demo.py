"""The page that `asof demo` wrote."""

from browser import fits, main, on, says, section, step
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


main()
