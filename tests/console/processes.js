// Starts the real binary, and other servers, on loopback.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const BINARY = process.env.SHAPEGATE_BIN ?? join(import.meta.dirname, "../../target/debug/shapegate");

/** Runs a program in a new folder that holds `files`, until its output matches `ready`. */
export async function start(program, args, ready, { files = {}, env = {} } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "shapegate-test-"));
  const write = (name, text) => writeFileSync(join(folder, name), text);
  for (const [name, text] of Object.entries(files)) write(name, text);
  const child = spawn(program, args, { cwd: folder, env: { PATH: process.env.PATH, HOME: folder, ...env } });
  const ended = once(child, "exit");
  const kill = () => child.kill();
  process.on("exit", kill);

  let output = "";
  const match = await new Promise((resolve, reject) => {
    const hear = (bytes) => ready.test((output += bytes)) && resolve(output.match(ready));
    child.stdout.on("data", hear);
    child.stderr.on("data", hear);
    ended.then(() => reject(new Error(`${program} ended: ${output}`)), reject);
  });
  const stop = async () => {
    process.off("exit", kill);
    kill();
    await ended;
    rmSync(folder, { recursive: true });
  };
  return { ...match.groups, write, stop };
}

export function shapegate(args, { files, env } = {}) {
  const addresses = { SHAPEGATE_LISTEN: "127.0.0.1:0", SHAPEGATE_ADMIN: "127.0.0.1:0" };
  return start(BINARY, args, /^proxy +(?<proxy>\S+)\nconsole +(?<admin>\S+)\n/m, {
    files,
    env: { ...addresses, ...env },
  });
}

/** Tries `check` until it no longer throws. */
export async function eventually(check) {
  const deadline = Date.now() + 60_000;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(500);
    }
  }
}
