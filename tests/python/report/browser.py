"""What the files of checks share. Each is run as `FILE FOLDER`, on the pages in that folder.

One headless Chromium serves all the checks of a file: it is slow to start. A check that takes `use`
runs at the narrowest width and at one other, once by mouse and once by keyboard. Any other runs at
one of the widths. With ASOF_PAGE_EVERY_WAY=1, every check runs at every width, and by both.
ASOF_PAGE_KEEP names a folder to copy the pages to, for a look at them.
"""

import inspect
import itertools
import os
import re
import shutil
import sys
from pathlib import Path

import chromium
from playwright.sync_api import expect, sync_playwright

FOLDER = Path(sys.argv[1]).resolve()
WIDTHS = [390, 800, 1280]
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CHECKS, AT_EVERY_WIDTH = [], set()

# What would be cut off or broken: the page or the panel scrolls sideways, something lies outside
# the window, or a word that would fit on a line is spread over two.
LAYOUT_FAULTS = """() => {
    const root = document.querySelector('dialog[open]') ?? document.documentElement;
    const faults = root.scrollWidth > root.clientWidth ? ['it scrolls sideways'] : [];
    const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const range = document.createRange();
    for (let text; (text = texts.nextNode()); ) {
        const parent = text.parentElement;
        if (!parent.checkVisibility() || parent.closest('title, select, pre, .prompt')) continue;
        for (const word of text.data.matchAll(/\\w+/g)) {
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            const parts = [...range.getClientRects()];
            if (parts.some((part) => part.left < 0 || part.right > innerWidth))
                faults.push(`${word[0]} is out of view`);
            // The planted markup is longer than a line, with no space in it.
            const mayBreak = word[0].length > 24 || text.data.includes('<marquee>');
            if (!mayBreak && parts.some((part) => part.top !== parts[0].top))
                faults.push(`${word[0]} is broken`);
        }
    }
    return faults;
}"""

# The page's own words, without what it shows of worlds and agents as they wrote it.
WORDING = """() => {
    const copy = document.body.cloneNode(true);
    const quoted = 'script, pre, .prompt, .question > p:not([class])';
    copy.querySelectorAll(quoted).forEach((it) => it.remove());
    return copy.textContent.replace(/the answer has ".*?"/g, '');
}"""
RAW_WORDING = re.compile(r".{0,40}(?:`|\(s\)|cancel_requested|error: error).{0,40}", re.IGNORECASE)

IS_ON_TOP = """it => {
    const {x, y, width, height} = it.getClientRects()[0];
    return it.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""


def on(name):
    return lambda check: CHECKS.append((name, check))


def at_every_width(check):
    AT_EVERY_WIDTH.add(check)
    return check


def by_mouse(target):
    target.click()


def by_keyboard(target):
    # The arrow keys lead to the grid's cells, and Tab to everything else.
    assert target.evaluate("it => it.tabIndex >= 0 || it.matches('button.cell')"), target
    target.press("Enter")


def cell(page, name):
    return page.locator(f'#grid button[aria-label^="{name}:"]')


def section(page, name):
    return page.locator(f'#run section[aria-label="{name}"]')


def shown(page):
    names = page.locator("#grid button:enabled").evaluate_all("all => all.map(c => c.ariaLabel)")
    return [name.split(":")[0] for name in names]


def id_of(page, name):
    return cell(page, name).get_attribute("data-run")


def is_showing(page, run_id):
    expect(page.locator("#run[open] header")).to_contain_text(run_id)


def show(page, name, use=by_mouse):
    if page.locator("#run").is_visible():
        page.keyboard.press("Escape")
    use(cell(page, name))
    is_showing(page, id_of(page, name))


def step(page, text):
    return page.locator(".timeline > li[id]", has_text=text)


def says(locator, *texts):
    whole = locator.text_content().replace("\xa0", " ")
    for text in texts:
        assert text in whole, f"{text!r} is not in {whole!r}"


def fits(page):
    faults = page.evaluate(LAYOUT_FAULTS)
    assert not faults, faults


def is_uncut(locator):
    cut = "all => all.filter(it => it.scrollWidth > it.clientWidth).map(it => it.textContent)"
    assert locator.count() and not locator.evaluate_all(cut), locator.evaluate_all(cut)


def settle(page):
    """Lets the browser restore a scroll position, and tell the page what has come into view."""
    for _ in range(3):
        page.evaluate("new Promise(requestAnimationFrame)")


def is_in_view(locator):
    """Within the window, and under nothing that stays in view."""
    settle(locator.page)
    assert locator.evaluate(IS_ON_TOP), f"{locator} is out of view"


def has_focus_in_view(locator):
    expect(locator).to_be_focused()
    is_in_view(locator)


def ways(check, turn):
    """Each width, with the further arguments of the check."""
    takes_use = "use" in inspect.signature(check).parameters
    inputs = [[by_mouse], [by_keyboard]] if takes_use else [[]]
    if os.environ.get("ASOF_PAGE_EVERY_WAY"):
        return itertools.product(WIDTHS, inputs)
    if not takes_use:
        return [(WIDTHS[turn % len(WIDTHS)], [])]
    widths = WIDTHS if check in AT_EVERY_WIDTH else [WIDTHS[0], WIDTHS[1 + turn // 2 % 2]]
    return [(width, inputs[(turn + at) % 2]) for at, width in enumerate(widths)]


def run_checks(page):
    requests, complaints = set(), []
    page.on("request", lambda request: requests.add(request.url.split("#")[0]))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: complaints.append(message.text))
    for turn, (name, check) in enumerate(CHECKS):
        for width, arguments in ways(check, turn):
            print(check.__name__, width, *(use.__name__ for use in arguments), flush=True)
            page.goto("about:blank")
            page.set_viewport_size({"width": width, "height": 900})
            page.goto((FOLDER / f"{name}.html").as_uri())
            check(page, *arguments)
            fits(page)
            raw = RAW_WORDING.search(page.evaluate(WORDING))
            assert not raw, raw
            assert not complaints, complaints
    assert requests == {(FOLDER / f"{name}.html").as_uri() for name, _ in CHECKS}, requests


def main(at_last=lambda page: None):
    if kept := os.environ.get("ASOF_PAGE_KEEP"):
        for path in FOLDER.glob("*.html"):
            shutil.copy(path, kept)
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium.require(), args=FLAGS)
        page = browser.new_page(offline=True)
        page.set_default_timeout(60_000)
        run_checks(page)
        at_last(page)
        browser.close()
