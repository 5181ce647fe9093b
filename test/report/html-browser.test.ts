import { expect, test } from "vitest";
import { FROM_STDIN } from "../cli/tenon.ts";
import {
  clusterLimit,
  daemonSet,
  deployment,
  node,
  nodeClass,
  nodePool,
  pod,
  pods,
  times,
} from "../support/objects.ts";
import { describeInChromium } from "./browser.ts";

const PLAN = ["plan", ...FROM_STDIN];
const pool = [nodeClass(), nodePool({ types: ["m5.xlarge"] })];
const scenario = (spec) => ({ apiVersion: "tenon.sh/v1alpha1", kind: "Scenario", metadata: { name: "day" }, spec });
const scale = (at, replicas) => ({ at, scale: { workload: "web", replicas } });
const rush = [
  pool,
  clusterLimit(5),
  deployment("web", 1, "3"),
  scenario({ duration: "2h", warmUp: "20m", events: [scale("30m", 3), scale("1h", 1), { at: "90m", upgrade: true }] }),
];

const nodesOf = (page) => page.getByRole("listbox").getByRole("option");
const chosen = (page) => page.getByRole("complementary");
const figure = (page, label) => page.locator(".figure", { hasText: label }).locator(".value").textContent();
const rowsOf = (page, name) => page.getByRole("table", { name, exact: true }).locator("tbody tr");
const overflow = (page) => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);

/** Presses Tab until the focus is on `target`. */
async function tabTo(page, target) {
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press("Tab");
    if (await target.evaluate((each) => each === document.activeElement)) return;
  }
  expect.fail("Tab never got there");
}

/** The lowest contrast of the page's text, by WCAG's formula, and whether the page is dark. */
const colours = (page) =>
  page.evaluate(() => {
    const luminance = (colour) => {
      const [r, g, b] = colour.match(/[\d.]+/g).map((each) => ((each / 255 + 0.055) / 1.055) ** 2.4);
      return 0.2126 * r + 0.7152 * g + 0.0722 * b;
    };
    const behind = (element) => {
      const colour = getComputedStyle(element).backgroundColor;
      return colour.startsWith("rgb(") ? colour : behind(element.parentElement);
    };
    const texts = [...document.body.querySelectorAll("*")].filter((each) => each.firstChild?.nodeType === 3);
    const contrasts = texts.map((each) => {
      const [a, b] = [getComputedStyle(each).color, behind(each)].map((colour) => luminance(colour) + 0.05);
      return Math.max(a / b, b / a);
    });
    return { contrast: Math.min(...contrasts), isDark: luminance(behind(document.body)) < 0.1 };
  });

describeInChromium("the pages of --html", (open) => {
  test("a plan draws each node to scale, with its waste, and says why a pod has no place", async () => {
    const given = [pool, daemonSet("logs", "392m"), deployment("web", 2, "784m"), pod("huge-0", "64")];
    const { page, status, result } = await open(PLAN, given);
    expect(status).toBe(3);
    expect(await page.locator("h1").textContent()).toBe("Launch 1 node");
    expect(await figure(page, "Cost a month")).toBe("$140");
    expect(await rowsOf(page, "Pods with no place").textContent()).toContain(result.unschedulable[0].message);
    // Half of an m5.xlarge's 3,920 millicores are requested, so half of its price is waste.
    expect(await chosen(page).textContent()).toContain("$140 a month, of which $70 is waste");
    const widths = await nodesOf(page)
      .locator(".room")
      .first()
      .evaluate((bar) => [...bar.children].map((each) => Math.round((100 * each.offsetWidth) / bar.offsetWidth)));
    expect(widths).toEqual([10, 20, 20]);
  });

  test("a removal shows where each pod goes, and where it came from", async () => {
    const given = [
      pool,
      node("a", "m5.xlarge"),
      pod("web-0", "1", { nodeName: "a" }),
      node("b", "m5.xlarge", { pool: null }),
    ];
    const { page, result } = await open(PLAN, given);
    expect(await nodesOf(page).count()).toBe(1);
    expect(await chosen(page).textContent()).toContain("default/web-0from a");
    await page.getByText("Before", { exact: true }).click();
    await nodesOf(page).filter({ hasText: "leaves" }).click();
    expect(await chosen(page).textContent()).toContain("default/web-0to b");
    expect(await chosen(page).textContent()).toContain(result.removals[0].message);
  });

  test("1,000 nodes fit a screen, and the keyboard reaches, finds and sorts them", async () => {
    const held = { "karpenter.sh/do-not-disrupt": "true" };
    const cluster = times(1000, (index) => [
      node(`n-${index}`, "m5.xlarge"),
      ...pods(`app${index}`, 3, `${100 + index}m`, { nodeName: `n-${index}`, annotations: held }),
    ]);
    const { page } = await open(PLAN, [pool, ...cluster]);
    const nodes = page.locator("[role=listbox] [role=option]");
    expect(await nodes.count()).toBe(1000);
    expect((await page.locator("[role=listbox]").boundingBox()).height).toBeLessThan(900);

    const nameAfter = async (key) => {
      await page.keyboard.press(key);
      return page.locator("aside h3").textContent();
    };
    await tabTo(page, nodes.first());
    expect(await nameAfter("ArrowRight")).toBe("n-1");
    const above = await page.locator(":focus").boundingBox();
    await page.keyboard.press("ArrowDown");
    const below = await page.locator(":focus").boundingBox();
    expect([below.x, below.y > above.y]).toEqual([above.x, true]);
    expect(await nameAfter("ArrowUp")).toBe("n-1");
    expect(await nameAfter("End")).toBe("n-999");
    await page.keyboard.press("Home");
    await page.keyboard.press("Tab");
    expect(await page.evaluate(() => document.activeElement.tagName)).toBe("ASIDE");

    await page.getByPlaceholder("Find a node").fill("APP742-");
    expect(await nodes.locator(".title").allTextContents()).toEqual(["n-742"]);
    expect(await page.locator("aside").textContent()).toContain("Stays (DoNotDisrupt)");

    const keep = page.locator("table[aria-label=Keep]");
    const kept = keep.locator("tbody tr");
    expect(await kept.count()).toBe(15);
    await keep.locator("th button").first().press("Enter");
    await page.keyboard.press("Enter");
    expect(await kept.first().locator("td").first().textContent()).toBe("n-999");
    await page.getByText("Show more").press("Enter");
    expect(await kept.count()).toBe(215);
    await page.getByLabel("Search Keep").fill("app742-");
    expect(await kept.count()).toBe(1);
  });

  test("picking a workload keeps its nodes, and not those of one with a longer name", async () => {
    const { page } = await open(PLAN, [pool, deployment("web", 1, "3"), deployment("web2", 2, "3")]);
    const web = page.getByRole("button", { name: "default/web", exact: true });
    await web.click();
    expect(await nodesOf(page).count()).toBe(1);
    await web.click();
    expect(await nodesOf(page).count()).toBe(3);
  });

  test("a simulation's charts are drawn, and read out by the arrow keys", async () => {
    const { page, result } = await open(["simulate", "-f", "-"], rush, { timezoneId: "Asia/Kolkata" });
    const chart = page.locator(".chart", { has: page.getByRole("heading", { name: "Nodes" }) });
    expect(await chart.locator(".legend").textContent()).toBe("Highest:Nodes 3Limit 5");
    const paintedShare = await chart.locator("canvas").evaluate((canvas) => {
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      return data.filter((value, at) => at % 4 === 3 && value > 0).length / (data.length / 4);
    });
    expect(paintedShare).toBeGreaterThan(0.15);
    await tabTo(page, chart.getByRole("application"));
    for (const key of ["Home", "PageDown", "PageDown", "PageDown", "ArrowRight"]) await page.keyboard.press(key);
    expect(await chart.getByRole("status").textContent()).toBe("2 Mar, 00:37:Nodes 3Limit 5");

    expect(await nodesOf(page).count()).toBe(3);
    await page.getByRole("radio", { checked: true }).press("ArrowRight");
    expect(await nodesOf(page).count()).toBe(1);
    const decisions = await rowsOf(page, "Launches, removals and events").locator("td:last-child").allTextContents();
    expect(decisions).toEqual(result.decisions.map(({ message }) => message));
  });

  test("a chart zooms by dragging, Home undoes that, and a series can be hidden", async () => {
    const { page } = await open(["simulate", "-f", "-"], rush);
    const chart = page.locator(".chart").first();
    const { x, y, width } = await chart.locator(".u-over").boundingBox();
    const timeAt = async (share) => {
      await page.mouse.move(x + share * width, y + 50);
      return chart.locator(".when").textContent();
    };
    expect(await timeAt(0.5)).toBe("2 Mar, 01:00:");
    await page.mouse.down();
    await page.mouse.move(x + 0.75 * width, y + 50, { steps: 5 });
    await page.mouse.up();
    expect(await timeAt(0.5)).toBe("2 Mar, 01:15:");
    await chart.getByRole("application").press("Home");
    expect(await chart.locator(".when").textContent()).toBe("2 Mar, 00:00:");

    const painting = () => chart.locator("canvas").evaluate((canvas) => canvas.toDataURL());
    const shown = await painting();
    await chart.getByRole("button", { pressed: true }).press("Space");
    expect(await painting()).not.toBe(shown);
  });

  test("a comparison has each set-up's cost and nodes, and fits a phone", async () => {
    const { page, result } = await open(["compare", "-f", "-"], rush, { viewport: { width: 390, height: 800 } });
    const titles = result.setups.map(({ title }) => title);
    expect(await page.locator(".figure dt").allTextContents()).toEqual(titles);
    expect(await page.locator(".figure .value").allTextContents()).toEqual(
      result.setups.map(({ summary }) => `$${Math.round(summary.monthlyCost)}`),
    );
    expect(await page.getByRole("radiogroup").locator("label").allTextContents()).toEqual(titles);
    const own = result.setups[2].decisions.filter(({ action }) => action !== "Event");
    await page.locator("#decisions").getByLabel("Set-up", { exact: true }).selectOption(titles[2]);
    expect(await rowsOf(page, "Launches and removals").count()).toBe(own.length);
    expect(await overflow(page)).toBe(0);
  });

  test("advice has each verdict with its evidence, and the manifests", async () => {
    const given = [deployment("web", 3, "1"), deployment("prometheus", 2, "1", { namespace: "monitoring" })];
    const { page, result } = await open(["advise", ...FROM_STDIN], given);
    expect(await page.locator("h1").textContent()).toBe("1 of 2 workloads can move to NodePools");
    const rows = await rowsOf(page, "Verdicts").allTextContents();
    expect(rows).toEqual(result.workloads.map(({ evidence }) => expect.stringContaining(evidence[0].message)));
    expect(await page.locator("pre").textContent()).toContain("kind: NodePool\n");
  });

  test("the theme follows the system until one is chosen, and text is legible in both", async () => {
    const { page } = await open(["simulate", "-f", "-"], rush, { colorScheme: "dark" });
    const painting = () =>
      page
        .locator("canvas")
        .first()
        .evaluate((canvas) => canvas.toDataURL());
    const [dark, darkChart] = [await colours(page), await painting()];
    await page.getByLabel("Theme").selectOption("Light");
    const light = await colours(page);
    expect([dark.isDark, light.isDark]).toEqual([true, false]);
    expect(Math.min(dark.contrast, light.contrast)).toBeGreaterThanOrEqual(4.5);
    expect(await painting()).not.toBe(darkChart);
  });

  test("markup in names stays text, and a long name does not widen the page", async () => {
    const name = `<!--<script><b>&amp;$&${"long".repeat(50)}`;
    const owner = { apiVersion: "apps/v1", kind: "ReplicaSet", name: "</script><b>\u202e", uid: "1", controller: true };
    const given = [
      pool,
      node("a", "m5.xlarge", { pool: null, metadata: { name } }),
      pod("web-0", "1", { nodeName: name, metadata: { ownerReferences: [owner] } }),
    ];
    const { page } = await open(PLAN, given);
    expect(await chosen(page).locator("h3").textContent()).toBe(name);
    expect(await page.locator(".legend button").textContent()).toBe("default/</script><b>\\u202e");
    expect(await page.locator("b").count()).toBe(0);
    expect(await overflow(page)).toBe(0);
  });

  test("the page's policy refuses markup from text, and any image", async () => {
    const { page, problems } = await open(PLAN, [pool]);
    const refused = await page.evaluate(async () => {
      const directives = [];
      const both = new Promise((resolve) => {
        addEventListener(
          "securitypolicyviolation",
          (event) => directives.push(event.effectiveDirective) > 1 && resolve(),
        );
      });
      try {
        document.body.innerHTML = "<b>text</b>";
      } catch {}
      new Image().src = "data:image/gif;base64,R0lGODlhAQABAAAAACw=";
      await both;
      return directives.sort();
    });
    expect(refused).toEqual(["img-src", "require-trusted-types-for"]);
    expect(await page.locator("h1").textContent()).toBe("No node to launch or remove");
    expect(problems.splice(0)).not.toEqual([]);
  });
});
