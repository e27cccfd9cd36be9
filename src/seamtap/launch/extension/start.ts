// Finds this pi's tap: the one that launched it, or else one that ends when pi does.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Absent, type Tap, tapOfThisRun } from "./tap.ts";

export interface Started {
  tap: Tap;
  /** Only for a tap of pi's own. Resolves once the record is written. */
  stop?: () => Promise<unknown>;
}

export async function startOrJoin(agentDir: string, mayJoin: boolean, notify: (text: string) => void): Promise<Started> {
  const file = join(agentDir, "seamtap-install.json"); // launch/pi_install.py writes it
  const chosen = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { command: ["seamtap"] };
  const running = tapOfThisRun();
  // The tap of another harness will not do if it would leave out the cloaking that was chosen for pi.
  if (mayJoin && running && !(chosen.cloak && running.cloak === null)) return { tap: running };

  const [program, ...args]: string[] = chosen.command;
  // Detached, so that Ctrl+C is pi's alone.
  const child = spawn(program, [...args, "attach", ...(chosen.cloak ? ["--cloak"] : [])], {
    detached: true,
    windowsHide: true,
  });
  let said = "";
  const notices = createInterface(child.stderr).on("line", (line) => (said += ` ${line.replace(/^seamtap: /, "")}`));
  const ended = once(child, "close").catch(() => (said = ` ${program} was not found. Install seamtap.`));
  const hello = await Promise.race([once(createInterface(child.stdout), "line"), ended.then(() => undefined)]);
  if (!hello) throw new Absent(`seamtap did not start:${said}`);
  notices.removeAllListeners("line").on("line", notify);
  Object.assign(process.env, JSON.parse(hello[0]));
  return { tap: tapOfThisRun()!, stop: () => (child.stdin.end(), ended) };
}
