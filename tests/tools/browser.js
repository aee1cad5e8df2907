// Chromium for the tests and benchmarks. Each line of stdin is a JSON list: one of the commands
// below or a method of Playwright's page, such as "mouse.click", and then its arguments. Each
// answer is a line too, which also tells of the page's faults since the one before.
const readline = require("readline");
const {chromium} = require("playwright-core");

const FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"];
const IS_IDLE = `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(
    document.getElementById("progress").hidden && !document.querySelector("[aria-busy=true]")))))`;

let browser, page;
let faults = [];
let requests = [];
let reply = "";
const underWay = new Set();

/** One page serves all, since a new one takes a second. */
async function openPage() {
    page = await browser.newPage({viewport: {width: 1440, height: 860}});
    page.setDefaultTimeout(60000);
    page.on("pageerror", error => faults.push(error.stack || error.message));
    page.on("console", line => /^Failed to load/.test(line.text()) || faults.push(line.text()));
    page.on("dialog", dialog => dialog.accept(reply));
    page.on("request", request => {
        requests.push(request.url());
        if (!request.url().includes("/api/status")) underWay.add(request);
    });
    page.on("requestfinished", request => underWay.delete(request));
    page.on("requestfailed", request => underWay.delete(request));
}

const commands = {
    async open(address) {
        await page.goto("about:blank");
        await page.mouse.move(0, 0);
        faults = []; // The page before may have outlived its server.
        requests = [];
        underWay.clear();
        await page.goto(address);
    },

    /** Waits until the viewer has nothing more to do. */
    async settle() {
        for (const deadline = Date.now() + 60000; !faults.length; ) {
            const before = requests.length;
            const isIdle = !underWay.size && (await page.evaluate(IS_IDLE));
            if (isIdle && requests.slice(before).every(url => url.includes("/api/status"))) return;
            if (Date.now() > deadline) throw new Error("the page stays busy");
            await new Promise(resolve => setTimeout(resolve, 5));
        }
    },

    requests: () => requests,
    replyToPrompts: text => (reply = text),
};

async function call(name, ...values) {
    if (Object.hasOwn(commands, name)) return commands[name](...values);
    const [method, part] = name.split(".").reverse();
    const value = await (part ? page[part] : page)[method](...values);
    return ["screenshot", "reload", "goBack", "goto", "waitForSelector"].includes(method) ? null : value;
}

async function main() {
    browser = await chromium.launch({executablePath: process.argv[2], args: FLAGS});
    await openPage();
    for await (const line of readline.createInterface({input: process.stdin})) {
        const value = await call(...JSON.parse(line)).catch(error => void faults.push(error.message));
        console.log(JSON.stringify({value: value ?? null, faults}));
        faults = [];
    }
    await browser.close();
}

main();
