// flame CASE: uses the flame graph pages that pages.bats has written, with real input events.
const assert = require("assert").strict;
const { readFileSync } = require("fs");
const { execFileSync } = require("child_process");
const { NARROW, background, browse, fitsWidth, settle, text, texts } = require("./browser.js");

const frame = (page, name) => page.locator("#frames").getByText(name, { exact: true }).first();
const place = (page, name) => frame(page, name).boundingBox();
const width = async (page, name) => Math.round((100 * (await place(page, name)).width) / (await page.locator("#graph").boundingBox()).width);
const frames = async (page) => (await texts(page, ".frame")).join(" ");
const rows = (page, table) => texts(page, `#${table} tbody tr`);

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function search(page, words) {
  if (!(await page.locator("#search:focus").count())) await press(page, "/");
  await press(page, "Control+A", "Delete");
  await page.keyboard.type(words);
}

const cases = {
  async pointer(open) {
    const page = await open("plain.html");
    assert.equal(await page.locator("img").count(), 0);
    assert.equal(await page.title(), "bpflight report");
    assert.match(await frames(page), /<\/script><img src=x/);
    assert.equal(await width(page, "parse"), 20);
    assert.ok((await place(page, "all")).y > (await place(page, "main")).y);
    const colours = await Promise.all(["main", "read", "draw text", "walk"].map((name) => background(frame(page, name))));
    assert.equal(new Set(colours.map(String)).size, 4);

    await frame(page, "render").hover();
    assert.match(await text(page, "#tip"), /^render 55 samples, 27.50% of all/);
    await frame(page, "parse").click();
    assert.equal(await text(page, "#details"), "parse : 40 samples, 20.00% of all, 30 samples in itself");
    assert.deepEqual([await width(page, "parse"), await width(page, "read")], [100, 25]);
    await search(page, "render");
    assert.equal(await text(page, "#matched"), "Matched 0.00% of this view, 27.50% of all");
    await press(page, "Escape");
    assert.equal(await width(page, "parse"), 20);
    assert.equal(await text(page, ".match"), "render");
    await search(page, "^(walk|read)$");
    assert.equal(await text(page, "#matched"), "Matched 7.50%");
    assert.equal(await page.locator(".match").count(), 3);
    await search(page, "(");
    assert.match(await text(page, "#hint"), /not a valid regular expression/);
    await press(page, "Escape");

    // The second click lands on a frame that the first has brought there.
    const main = await place(page, "main");
    await page.mouse.dblclick(main.x + 20, main.y + 8);
    assert.match(await text(page, "#details"), /^main : 100 samples/);
    assert.equal(await width(page, "render"), 55);

    const phone = await open("plain.html", NARROW);
    await frame(phone, "render").tap();
    assert.match(await text(phone, "#details"), /^render ?: 55 samples/);
    assert.ok(await fitsWidth(phone));
  },

  async history(open) {
    const page = await open("plain.html");
    await frame(page, "main").click();
    await frame(page, "parse").click();
    const shared = await open(page.url());
    assert.equal(await frames(shared), "all app main parse read");
    await page.goBack();
    assert.equal(await width(page, "parse"), 40);
    await page.check("#reversed");
    await search(page, "draw");
    const isReversed = async () => (await place(page, "draw text")).y > (await place(page, "render")).y;
    const view = async () => [await page.isChecked("#reversed"), await isReversed(), await page.inputValue("#search"), await text(page, ".match")];
    await page.goBack();
    assert.deepEqual(await view(), [true, true, "", ""]);
    await page.goBack();
    assert.deepEqual(await view(), [false, false, "", ""]);
    await page.goForward();
    await page.goForward();
    assert.deepEqual(await view(), [true, true, "draw", "draw text"]);
    await page.goto("about:blank");
    await page.goBack();
    assert.deepEqual(await view(), [true, true, "draw", "draw text"]);
    await page.check("#icicle");
    assert.ok((await place(page, "all")).y < (await place(page, "render")).y);
    const mangled = await open(`${page.url().split("#")[0]}#zoom=9.x&focus=-1&selected=length&sort=constructor&time=1-`);
    assert.equal(await width(mangled, "parse"), 20);
  },

  async keys(open) {
    const page = await open("plain.html");
    for (let i = 0; i < 12 && !(await page.locator("#graph:focus").count()); i++) await press(page, "Tab");
    assert.match(await text(page, "#details"), /^all : 200 samples/);
    await press(page, "ArrowUp", "ArrowUp", "ArrowRight", "ArrowUp", "ArrowLeft");
    assert.match(await text(page, "#details"), /^parse : /);
    await press(page, "Enter");
    assert.equal(await width(page, "parse"), 100);
    await press(page, "Backspace");
    assert.equal(await width(page, "parse"), 40);
    await press(page, "Escape");
    assert.equal(await width(page, "parse"), 20);
    await press(page, "Tab", "Tab", "Tab", "Tab", "Tab", "ArrowDown");
    assert.equal(await text(page, "#function h2"), "draw text");
  },

  async tables(open) {
    const page = await open("timed.html");
    const names = () => text(page, "#functions .name");
    assert.equal((await rows(page, "functions"))[0], "1,10052.38% 1,10052.38% parseweb");
    await page.getByRole("button", { name: "Function" }).click();
    assert.equal(await names(), "compact|eval|job|main|parse|serve|step");
    await page.getByRole("button", { name: "Total" }).click();
    await page.getByRole("button", { name: "Total" }).click();
    assert.match(await names(), /^compact\|.*\|parse$/);
    assert.ok((await rows(page, "functions")).includes("1,00047.62% 1,00047.62% evalpython3"), "recursion counts once");

    await page.locator("#functions").getByText("parse").click();
    assert.deepEqual(await rows(page, "callers"), ["1,00047.62% serveweb", "1004.76% compactweb"]);
    assert.deepEqual(await rows(page, "lines"), ["75035.71% 75035.71% parse.c:12src/", "35016.67% 35016.67% parse.c:30src/"]);
    await page.getByText("Graph callers").click();
    assert.equal(await frames(page), "parse compact serve gc main web");
    await page.locator("#callers").getByText("serve").click();
    assert.deepEqual(await rows(page, "callees"), ["1,00047.62% parseweb"]);
    await page.click("#unfocus");

    await page.selectOption("#process", "10");
    assert.equal(await frames(page), "all gc web compact main parse serve parse");
    await page.selectOption("#thread", "11");
    assert.equal(await frames(page), "all gc compact parse");
    await page.selectOption("#process", "");
    await page.check("#nonative");
    assert.equal(await frames(page), "all gc script web compact job main parse step serve parse");
    assert.ok((await rows(page, "functions")).includes("1,00047.62% 1,00047.62% step"));
  },

  async time(open) {
    const page = await open("timed.html");
    const map = await page.locator("#heat").boundingBox();
    const at = (seconds) => [map.x + (map.width * (Math.floor(seconds) + 0.5)) / 10, map.y + map.height * (1 - (seconds % 1))];
    const green = (column) => page.evaluate((x) => document.getElementById("heat").getContext("2d").getImageData(x, 25, 1, 1).data[1], column);
    assert.ok((await green(4)) < (await green(3)) && (await green(3)) === (await green(5)), "the busy second is darker");
    await page.mouse.move(...at(4.51));
    await page.mouse.down();
    await page.mouse.move(...at(5.49), { steps: 4 });
    await page.mouse.up();
    assert.equal(await text(page, "#time-text"), "4.50 s to 5.50 s: 250 samples");
    assert.equal(await width(page, "gc"), 20);
    await page.mouse.click(...at(2.5));
    assert.doesNotMatch(await frames(page), /gc/);
    await press(page, "ArrowRight", "Shift+ArrowRight");
    assert.equal(await text(page, "#time-text"), "3.00 s to 5.00 s: 500 samples");
    await page.goBack();
    await page.goBack();
    assert.equal(await width(page, "gc"), 20);
    await page.click("#all-time");
    assert.equal(await width(page, "gc"), 5);

    const long = await open("long.html");
    assert.match(await text(long, "#caption"), /^2000 samples; times are coarsened to 640 ms/);
    assert.equal(await (await open("plain.html")).isVisible("#times"), false);
  },

  async looks(open) {
    const dark = await open("plain.html", { colorScheme: "dark" });
    assert.ok(Math.max(...(await background(dark.locator("body")))) < 40);
    const root = await place(dark, "all");
    await dark.pdf({ path: "plain.pdf" });
    await settle(dark);
    assert.deepEqual(await place(dark, "all"), root, "printing leaves the screen as it was");
    execFileSync("pdftoppm", ["-r", "30", "-singlefile", "plain.pdf", "print"]);
    const pixels = readFileSync("print.ppm").subarray(-3 * 255 * 330);
    let coloured = 0;
    for (let at = 0; at < pixels.length; at += 3) coloured += pixels[at] > 200 && pixels[at] - pixels[at + 2] > 60;
    assert.ok(coloured > 500, `${coloured} pixels of boxes in print`);

    for (const file of ["deep.html", "deep.svg"]) {
      const page = await open(file);
      const { y } = await page.locator(".frame, text").getByText("wide", { exact: true }).boundingBox();
      assert.ok(y > 0 && y < 800, `the wide part of ${file} is at ${y}`);
    }
    const deep = await open("deep.html");
    await frame(deep, "wide").hover();
    await deep.mouse.wheel(0, -1e6);
    await frame(deep, "f3000").waitFor();
    await settle(deep);
    assert.ok((await deep.locator(".frame").count()) < 100);

    const diff = await open("diff.html");
    assert.match(await text(diff, "#caption"), /before\.folded, 100 samples.*after\.folded, 100 samples/);
    await frame(diff, "grown").hover();
    assert.match(await text(diff, "#tip"), /60.00% of all 20.00% before, \+40.00 points/);
    assert.match((await rows(diff, "functions"))[0], /\+40.00 grown$/);
    const [grown, rare] = [await background(frame(diff, "grown")), await background(frame(diff, "rare"))];
    assert.ok(grown[0] - grown[2] > 120 && rare[0] - rare[2] < 20, "a frame that is new, but small, is pale");
    await diff.check("#baseline");
    assert.equal(await width(diff, "gone"), 30);
  },

  async traced(open) {
    const page = await open("traced.html");
    assert.match((await rows(page, "functions"))[0], / leafwork$/);
    assert.ok(await page.isVisible("#heat"));
  },
};

browse(cases[process.argv[2]]);
