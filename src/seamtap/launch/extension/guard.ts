// `seamtap install pi` copies this file beside its link. pi passes over a broken link in silence, as after seamtap
// was removed or moved to another Python, and prompts would then go out directly.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  const folder = join(getAgentDir(), "extensions");
  const isStrict = !/^(0|false|no|off)$/i.test(process.env.PI_CLOAKPIPE_STRICT?.trim() ?? "");
  if (!isStrict || (globalThis as Record<symbol, unknown>)[Symbol.for("seamtap")]) return;
  if (existsSync(join(folder, "seamtap", "seamtap.ts"))) return;

  const guard = join(folder, "seamtap-guard.ts");
  const text = `seamtap is missing, so this prompt was not sent. Run "seamtap install pi", or delete ${guard}.`;
  pi.on("input", (_, ctx) => {
    if (ctx.hasUI) {
      ctx.ui.notify(text, "error");
    } else {
      console.error(text);
      process.exitCode = 1;
    }
    return { action: "handled" };
  });
  pi.on("session_before_compact", () => ({ cancel: true }));
  pi.on("session_before_tree", ({ preparation }) => ({ cancel: preparation.userWantsSummary }));
}
