// incident CASE: reads the incident pages that pages.bats has written, with real input events.
const assert = require("assert").strict;
const { NARROW, background, browse, fitsWidth, text, texts } = require("./browser.js");

const graphIn = (page, title) => page.frameLocator(`iframe[title="${title}"]`);

async function pasted(page) {
  await page.evaluate(() => document.body.appendChild(document.createElement("textarea")).focus());
  await page.keyboard.press("Control+V");
  return page.locator("textarea").last().inputValue();
}

const cases = {
  async made(open) {
    const page = await open("made.html");
    assert.equal(await text(page, "h1"), "sda is slow, and backup (30) uses it most");
    assert.deepEqual(await texts(page, "body > article .chain li"), ["HELD UP web pid 10", "slow-upstream port 6379",
      "THROUGH redis pid 20", "disk-latency disk sda", "CULPRIT backup pid 30"]);
    assert.equal(await text(page, "h2"), "Other findings|What changed|Latency over time|Off-CPU flame graph|Notes");
    assert.match(await text(page, "section article h3"), /^<\/script><img/);
    assert.equal(await page.locator("img").count(), 0);
    assert.equal(await page.title(), "Snapshot of web1");
    assert.equal((await texts(page, "tbody tr"))[0], "Block requests, p99 1.20 ms 589 ms");
    assert.equal(await text(page, "mark"), "589 ms");
    assert.match(await text(page, ".notes li"), /^Quiet: there were none.*CPU flame graph: left out.*web has no symbols$/i);

    await page.getByRole("button", { name: "Copy", exact: true }).click();
    assert.equal(await pasted(page), "bpflight biotop --comm 'a <b>' --duration 10");
    await page.getByText("Copy as text").click();
    assert.match(await pasted(page), /^Snapshot of web1\n\nFindings\n[^]*\n {2}Block requests, p99 +1.20 ms +589 ms \(!\)\n/);

    assert.match(await text(page, ".recording"), /^Trigger at 12:00:28.00 UTC: io-pressure/);
    assert.equal(await page.getAttribute(".recording a", "href"), "time%20line.pftrace");
    assert.equal(await text(page, ".axis time"), "12:00:00|12:00:05|12:00:10|12:00:15|12:00:20|12:00:25|12:00:30");
    for (const map of await page.locator(".map").all()) {
      const [box, trigger] = [await map.boundingBox(), await map.locator(".trigger").boundingBox()];
      assert.ok(Math.abs((trigger.x - box.x) / box.width - 28 / 35) < 0.01);
      const fills = await map.locator("rect").evaluateAll((cells) => cells.map((cell) => getComputedStyle(cell).fill));
      assert.deepEqual([fills.length, new Set(fills).size], [33, 1], "a steady load has one shade");
    }
    await page.locator("rect").nth(1).click();
    assert.match(await text(page, "#reading"), /^Block requests, 12:00:02.95 to 12:00:03.95: 1000 took .* 1000 a second$/);

    const graph = graphIn(page, "Off-CPU flame graph");
    assert.match(await text(graph, ".frame"), /^all\|<\/script><img[^|]*\|web\|/);
    assert.match(await text(page, "section:has(iframe) .aside"), /^Without 1 idle thread,/);
    await graph.locator(".frame").getByText("web").click();
    assert.equal(await text(graph, ".frame"), "all|web|wait|[sleep]");

    assert.ok(await fitsWidth(await open("made.html", NARROW)));
    assert.ok(Math.max(...(await background((await open("made.html", { colorScheme: "dark" })).locator("body")))) < 40);
    assert.equal(await text(await open("made.html", { javaScriptEnabled: false }), "mark"), "589 ms");
  },

  async traced(open) {
    const page = await open("incident.html");
    assert.match(await text(page, "article :is(h1, h3), summary"), /=1\\n\\x1b;\\xff<\/script> \(.*\) fails in openat with ENOENT/);
    assert.match(await text(page, "h2"), /Where time goes\|Latency over time\|Checklist\|CPU flame graph\|Off-CPU flame graph\|Checks/);
    assert.equal(await text(page, "figure h3"), "Block requests|Waits for a CPU");
    assert.match(await text(page, ".card h3"), /^CPU users\|Services\|Disk users\|Load\|CPU\|Cores/);
    const [bar, running] = await Promise.all([".bar", ".bar .cpu_ns"].map((part) => page.locator(part).first().boundingBox()));
    assert.ok(running.width > 0 && running.width < bar.width);
    await graphIn(page, "CPU flame graph").locator(".frame").getByText("leaf").first().click();
    assert.match(await text(graphIn(page, "CPU flame graph"), "#details"), /^leaf : \d+ samples/);
    assert.match(await text(graphIn(page, "Off-CPU flame graph"), ".name"), /schedule/);
    assert.ok(await fitsWidth(await open("incident.html", NARROW)));
  },
};

browse(cases[process.argv[2]]);
