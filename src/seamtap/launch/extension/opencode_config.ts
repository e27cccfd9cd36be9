// Under cloaking, launch/opencode.py enables only a provider that does not exist, and opencode lets that list replace
// the user's. `opencode debug config` could tell theirs, but is a second start of opencode, which takes seconds.

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

export interface Config {
  enabled_providers?: string[];
}

export interface Project {
  directory: string;
  worktree: string;
}

declare const Bun: { JSONC: { parse(text: string): Config } };

export function enableProviders(config: Config, project: Project): void {
  if (!config.enabled_providers?.includes("seamtap-plugin-not-loaded")) return;
  const [, inline] = JSON.parse(process.env.SEAMTAP_RUN!).OPENCODE_CONFIG_CONTENT;
  const files = configFiles(project).filter((path) => existsSync(path));
  const texts: (string | null)[] = [...files.map((path) => readFileSync(path, "utf8")), inline];
  const lists = texts.map((text) => text?.includes("enabled_providers") && Bun.JSONC.parse(text.trim()).enabled_providers);
  config.enabled_providers = lists.filter((list) => Array.isArray(list)).at(-1);
}

/** In opencode's order, where the last wins. */
function configFiles({ directory, worktree }: Project): string[] {
  const { XDG_CONFIG_HOME, OPENCODE_CONFIG, OPENCODE_CONFIG_DIR, OPENCODE_DISABLE_PROJECT_CONFIG } = process.env;
  const both = (folder: string) => [join(folder, "opencode.json"), join(folder, "opencode.jsonc")];
  const upFrom = (at: string): string[] => (at === worktree || at === dirname(at) ? [at] : [at, ...upFrom(dirname(at))]);
  const upward = /^(1|true)$/i.test(OPENCODE_DISABLE_PROJECT_CONFIG ?? "") ? [] : upFrom(directory);
  const global = join(XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode");
  return [
    join(global, "config.json"),
    ...both(global),
    ...(OPENCODE_CONFIG ? [OPENCODE_CONFIG] : []),
    ...[...upward].reverse().flatMap(both),
    ...[...upward, homedir()].flatMap((folder) => both(join(folder, ".opencode"))),
    ...(OPENCODE_CONFIG_DIR ? both(OPENCODE_CONFIG_DIR) : []),
  ];
}
