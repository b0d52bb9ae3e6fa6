// Opens pages in Chromium, and fails if one throws, logs an error or asks for anything but itself.
const assert = require("assert").strict;
const path = require("path");
const { chromium } = require("playwright-core");

const FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync"];
const PATIENCE_MS = 60000;
const NARROW = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true };

/** Runs `drive` with a function that opens a file, with Playwright's options for a context. */
async function browse(drive) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: FLAGS });
  const faults = [];
  async function open(file, options = {}) {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
    await page.goto(file.startsWith("file:") ? file : `file://${path.resolve(file)}`);
    if (options.javaScriptEnabled !== false) await settle(page);
    return page;
  }
  await drive(open)
    .then(() => assert.deepEqual(faults, []))
    .catch((error) => {
      console.error(error, ...faults);
      process.exitCode = 1;
    });
  await browser.close();
}

/** Waits until what the last input changed has been drawn. */
const settle = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

/** The texts of all that match, with their white space collapsed. */
const texts = async (page, selector) => (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());

const text = async (page, selector) => (await texts(page, selector)).join("|");

const fitsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth <= document.documentElement.clientWidth);

/** Red, green and blue. */
const background = (locator) => locator.evaluate((element) => getComputedStyle(element).backgroundColor.match(/\d+/g).map(Number));

module.exports = { NARROW, background, browse, fitsWidth, settle, text, texts };
