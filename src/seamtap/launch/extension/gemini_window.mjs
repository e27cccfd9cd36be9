// Gives Gemini CLI the context window of the model that --use names. It has no setting for that, and takes every
// model to hold a million tokens. Node loads this first, by NODE_OPTIONS.

import module from "node:module";

const tokens = Number(new URL(import.meta.url).searchParams.get("tokens"));
const START = "function tokenLimit(model) {";

// Gemini CLI starts itself again with this variable. The programs in the agent's shell are to be left alone.
if (process.env.GEMINI_CLI_NO_RELAUNCH) {
  const rest = (process.env.NODE_OPTIONS ?? "").replace(`--import=${import.meta.url}`, "").trim();
  if (rest) process.env.NODE_OPTIONS = rest;
  else delete process.env.NODE_OPTIONS;

  module.registerHooks?.({
    load(url, context, next) {
      const loaded = next(url, context);
      const source = loaded.format === "module" ? String(loaded.source) : "";
      return source.includes(START) ? { ...loaded, source: source.replace(START, `${START} return ${tokens};`) } : loaded;
    },
  });
}
