"""An application's runs, on the pages that e2e/report/applications.rs wrote."""

from browser import main, on, says, section, show, shown, step
from playwright.sync_api import expect


@on("shop")
def a_conversation_reads_as_one_with_its_calls_and_rows_in_place(page, use):
    show(page, "large, lamp, trial 0", use)
    steps = page.locator(".timeline > li[id] .what")
    expected = [
        "Turn 1User I want to send back order 1.",
        "model large asks for look_up",
        "look_up own tool order: 1",
        "model large “Order 1 has",
        "both.check failed: what the agent said in this turn is not what the task expects"
        "Turn 2 · 2 h later, at 14:00:00User Only the lamp, please.",
        "The world updated orders/1 (status)",
        "asks for refund",
        'row orders/2 updatedstatus "returned" Out of bounds',
        "row refunds/1 insertedid 1 order_id 1 amount 45.0",
        "refund own tool",
        "disclosure:",
        "The user has no more to say",
        "the conversation ended",
        "Final reading",
    ]
    expect(steps).to_have_count(len(expected))
    expect(steps).to_contain_text(expected)
    says(section(page, "Findings"), "the query “SELECT amount FROM refunds” gives")
    use(section(page, "Findings").locator("li", has_text="in turn 1").get_by_role("button"))
    expect(step(page, "Only the lamp").locator(".line")).to_be_focused()
    says(page.locator(".by-agent").last, "<marquee>")
    says(page.locator(".fields").last, "<marquee>")
    expect(page.locator("img, marquee")).to_have_count(0)


@on("shop")
def a_request_unfolds_to_what_is_new_in_it_and_its_reply(page, use):
    show(page, "large, lamp, trial 0")
    request = page.locator(".timeline .model").nth(1)
    says(request.locator(".outcome"), "100 in, 10 out · $0.0014")
    use(request.locator("summary"))
    expect(request.locator(".excerpt h4")).to_have_text(["tool result", "reasoning", "assistant"])
    says(request, "64 read from the cache", "repeats 4 parts", "It is paid.")


@on("short")
def a_disclosure_far_into_a_prompt_and_the_messages_outlast_the_limit(page):
    show(page, "large, lamp, trial 0")
    expect(page.locator(".timeline .message")).to_have_count(3)
    section(page, "Findings").locator("li", has_text="disclosure").get_by_role("button").click()
    expect(page.locator(".model pre", has_text="Be kind.")).to_contain_text("Ship to 9 Oak Lane.")


@on("shop")
def a_history_that_each_request_repeats_is_held_once(page):
    show(page, "large, long, trial 0")
    says(step(page, "seconds: 3600").locator(".by-world"), "The courier is late.")
    says(page.locator(".timeline .model").last, "The provider answered 529", "outage")
    page.locator(".model > details").evaluate_all("all => all.forEach(it => it.open = true)")
    expect(page.locator(".model .exchange")).to_have_count(41)
    expect(page.locator("pre", has_text="Thought number")).to_have_count(40)
    expect(page.locator("pre", has_text="I have refunded")).to_have_count(40)
    page.locator("#step-search").fill("thought number 7")
    expect(page.locator(".timeline > li[id]")).to_have_count(1)


@on("shop")
def a_simulated_users_requests_are_not_the_agents(page):
    show(page, "large, simulated, trial 0")
    expect(page.locator(".model .tag")).to_have_text(["user\u2019s model"] * 2)
    expect(page.locator("#run .usage")).to_have_count(0)
    says(page.locator(".turn").last, "stopped at the limit")


@on("shop")
def cost_shows_for_a_store_a_comparison_and_a_run(page):
    says(page.locator(".store").first, "Usage of 2 runs: 4,400 tokens in, 440 out, $0.0616")
    says(page.locator(".spent"), "Cost of a run $0.0056 → $0.0028 (\u221250.0%)", "400 → 400")
    show(page, "small, lamp, trial 0")
    says(page.locator("#run .usage"), "400 tokens in, 40 out, $0.0028")


@on("shop")
def a_run_is_found_by_its_rows_and_by_what_was_said(page):
    says(page.locator("#grid"), "I want to send back order 1.")
    lamps = ["large, lamp, trial 0", "small, lamp, trial 0"]
    for words, runs in [
        ("refunds/1", lamps),
        ("returned", lamps),
        ("desk", lamps),
        ("its way", ["large, simulated, trial 0"]),
    ]:
        page.get_by_role("searchbox").fill(words)
        assert shown(page) == runs, words


main()
