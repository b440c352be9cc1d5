// Runs a libtest binary for wasm32 under Node: `node wasm.mjs MODULE [ARGS]`.
//
// A panic aborts on wasm, and WASI has neither threads nor processes. So each test gets an instance
// of its own, and one that asks for a thread or a process is reported as skipped.

import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { WASI } from "node:wasi";

const [path, ...args] = process.argv.slice(2);
const module = new WebAssembly.Module(readFileSync(path));
Error.stackTraceLimit = 40;

/** Runs the module with `args`, and returns whether it succeeded and what it printed. */
function run(args) {
    const dir = mkdtempSync(join(tmpdir(), "wasm-test-"));
    const log = join(dir, "output");
    const fd = openSync(log, "w");
    const wasi = new WASI({
        version: "preview1",
        args: [path, ...args],
        env: process.env,
        stdout: fd,
        stderr: fd,
    });
    let ok = false;
    let trap = "";
    try {
        ok = wasi.start(new WebAssembly.Instance(module, wasi.getImportObject())) === 0;
    } catch (error) {
        trap = `${error}\n`;
    }
    closeSync(fd);
    const output = readFileSync(log, "utf8") + trap;
    rmSync(dir, { recursive: true });
    return { ok, output };
}

function runOnWasi() {
    const list = run(["--list", ...args]);
    if (!list.ok) {
        throw new Error(list.output);
    }
    const counts = { passed: 0, FAILED: 0, ignored: 0, skipped: 0 };
    for (const [, name] of list.output.matchAll(/^(\S+): test$/gm)) {
        const { ok, output } = run(["--exact", name, "--nocapture"]);
        let outcome = output.includes(" 1 passed;") ? "passed" : "ignored";
        if (!ok) {
            const refused = /failed to spawn thread|kind: Unsupported|not supported on this platform/;
            outcome = refused.test(output) ? "skipped" : "FAILED";
        }
        counts[outcome]++;
        console.log(`test ${name} ... ${outcome}${outcome === "FAILED" ? output : ""}`);
    }
    const summary = Object.entries(counts).map(([outcome, count]) => `${count} ${outcome.toLowerCase()}`);
    console.log(`\ntest result: ${summary.join("; ")} for want of a thread or a process\n`);
    return counts.FAILED === 0;
}

/** With no system there are no arguments and no output. A failure is a trap, with its stack. */
function runBare() {
    const ok = new WebAssembly.Instance(module).exports.main() === 0;
    console.log(`test result: ${ok ? "ok" : "FAILED"}`);
    return ok;
}

const isBare = WebAssembly.Module.imports(module).length === 0;
process.exitCode = (isBare ? runBare() : runOnWasi()) ? 0 : 1;
