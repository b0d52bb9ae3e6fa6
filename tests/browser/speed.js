// speed FILE: the CPU time of the page's thread for each action, on a page of `made-page many`.
const { browse, settle } = require("./browser.js");

browse(async (open) => {
  const page = await open("file:///dev/null");
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const spent = async () => (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  async function measure(name, action) {
    const before = await spent();
    await action();
    await settle(page);
    console.log(`${name}: ${Math.round(1000 * ((await spent()) - before))} ms`);
  }
  await measure("open", () => page.goto(`file://${require("path").resolve(process.argv[2])}`));
  const [graph, map] = [await page.locator("main").boundingBox(), await page.locator("#heat").boundingBox()];
  const frame = [graph.x + 40, graph.y + graph.height / 2];
  await measure("hover", () => page.mouse.move(...frame));
  await measure("zoom", () => page.mouse.click(...frame));
  await measure("zoom out", () => page.keyboard.press("Escape"));
  await page.keyboard.press("/");
  await measure("search", () => page.keyboard.insertText("_12"));
  await page.keyboard.press("Escape");
  await page.mouse.move(map.x + 100, map.y + 50);
  await page.mouse.down();
  await measure("drag over time", () => page.mouse.move(map.x + 400, map.y + 50));
  await page.mouse.up();
  await page.keyboard.press("Escape");
  await measure("reverse", () => page.check("#reversed"));
});
