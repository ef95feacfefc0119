"""Usage: page.py FOLDER HOSTILE

Uses the pages that tests/e2e/report/page.rs wrote to FOLDER, in headless Chromium. HOSTILE is the
text that their worlds and agents planted. One browser serves every check: it is slow to start.
"""

import re
import sys
from pathlib import Path

import chromium
from playwright.sync_api import expect, sync_playwright

FOLDER, HOSTILE = Path(sys.argv[1]), sys.argv[2]
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CHECKS = []


def on(name):
    return lambda check: CHECKS.append((name, check))


def cell(page, name):
    return page.locator(f'#grid button[aria-label^="{name}:"]')


def section(page, name):
    return page.locator(f'#run section[aria-label="{name}"]')


def shown(page):
    names = page.locator("#grid button:enabled").evaluate_all("all => all.map(c => c.ariaLabel)")
    return [name.split(":")[0] for name in names]


def show(page, name):
    page.keyboard.press("Escape")
    cell(page, name).click()
    expect(page.locator("#run header")).to_contain_text(cell(page, name).get_attribute("data-run"))


def says(locator, *texts):
    whole = locator.text_content()
    for text in texts:
        assert text in whole, f"{text!r} is not in {whole!r}"


@on("both")
def the_headline_gives_each_stores_rate_and_claims(page):
    old, new = page.locator(".store").all()
    says(old, "old", "14.3%", "7 runs", "95% interval", "at most 28.6%")
    says(old, "3 right answers invalid", "1 label not final", "Kept apart by namespace")
    says(new, "50.0%", "against old", "1 changed after the endpoint", "Shared state, in 1 unit")
    assert old.bounding_box()["y"] == new.bounding_box()["y"]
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
    says(page.locator(".timeline .final"), "+5 min", "pass")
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


@on("both")
def markup_stays_text(page):
    markup = HOSTILE.split("\x1b")[0]
    says(page.locator("#grid"), markup)
    show(page, "old, read, trial 1")
    says(page.locator(".question"), markup, "\\u{1b}", "\\u{202e}")
    for name in ("Answer", "Timeline", "Findings"):
        says(section(page, name), markup)
    assert not re.search("[\x1b\u202e]", page.locator("#run").text_content())
    expect(page.locator("img, marquee")).to_have_count(0)
    assert page.evaluate("window.planted") is None


@on("both")
def the_key_is_left_out(page):
    show(page, "old, read, trial 1")
    expect(section(page, "Answer").get_by_role("heading", level=4)).to_have_text(["Submitted"])
    assert "narwhal" not in page.evaluate(
        "Promise.all(INDEX.stores[0].runs.map(detailsOf)).then(JSON.stringify)"
    )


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

    show(page, "large, no task, as maria, trial 0")
    expect(page.locator(".findings .tag")).to_have_count(3)
    page.get_by_role("button", name="and 3 more").click()
    expect(page.locator(".findings .tag")).to_have_count(6)
    says(page.locator(".timeline"), "entries are left out here", "Endpoint")
    expect(page.locator(".timeline .denied")).to_have_count(6)


def check_the_policy(page):
    """The browser itself would refuse what a fault in the page's script tried."""
    attempts = """async () => {
        const refused = async (act) => { try { await act(); return false } catch { return true } };
        return [
            await refused(() => fetch('data:,text')),
            await refused(() => { document.body.innerHTML = '<b>markup</b>' }),
        ];
    }"""
    assert page.evaluate(attempts) == [True, True]


def main():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium.require(), args=FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 900}, offline=True)
        page.set_default_timeout(60_000)
        requests, complaints = set(), []
        page.on("request", lambda request: requests.add(request.url.split("#")[0]))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: complaints.append(message.text))
        for name, check in CHECKS:
            print(check.__name__, flush=True)
            page.goto("about:blank")
            page.goto((FOLDER / f"{name}.html").as_uri())
            check(page)
            assert not complaints, complaints
        assert requests == {(FOLDER / f"{name}.html").as_uri() for name, _ in CHECKS}, requests
        check_the_policy(page)
        browser.close()


main()
