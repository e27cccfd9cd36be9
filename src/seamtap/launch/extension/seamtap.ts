// pi's extension. It only carries questions to seamtap, and answers back.

import { type ExtensionAPI, type ExtensionContext, getAgentDir, ModelRuntime } from "@earendil-works/pi-coding-agent";
import { type Started, startOrJoin } from "./start.ts";
import { Absent, ask, byWayOf, type Question, tapOfThisRun } from "./tap.ts";

interface Shared {
  started?: Promise<Started>;
  /** The tap that the environment names is gone. */
  startsItsOwn?: boolean;
  isPointed?: boolean;
  strict: boolean;
  /** Oldest first. Other extensions may run sessions of their own beside pi's. */
  sessions: Map<string, ExtensionContext>;
}

// pi loads an extension anew for each session, and the tap outlives them.
const shared: Shared = ((globalThis as Record<symbol, any>)[Symbol.for("seamtap")] ??= {
  strict: !/^(0|false|no|off)$/i.test(process.env.PI_CLOAKPIPE_STRICT?.trim() ?? ""),
  sessions: new Map(),
});
const client = "pi";
const SNIFF_WORDS = ["all", "pretty", "summary", "stats", "help"];

export default function (pi: ExtensionAPI) {
  const copies: string[] = []; // it may be installed twice, or installed and named by `seamtap run`
  pi.events.emit("seamtap:loading", copies);
  if (copies.length) return;
  pi.events.on("seamtap:loading", (others) => void (others as string[]).push("loaded"));
  pointProviders();
  const provider = tapOfThisRun()?.piProvider;
  if (provider) pi.registerProvider("seamtap", provider);

  pi.on("session_start", (_, ctx) => {
    shared.sessions.set(ctx.sessionManager.getSessionId(), ctx);
    showStatus(ctx);
  });
  pi.on("turn_end", (_, ctx) => showStatus(ctx));
  pi.on("session_compact", (_, ctx) => showStatus(ctx));
  pi.on("session_shutdown", async ({ reason }, ctx) => {
    shared.sessions.delete(ctx.sessionManager.getSessionId());
    if (shared.sessions.size || !["quit", "reload"].includes(reason)) return;
    const started = await shared.started?.catch(() => undefined);
    shared.started = undefined;
    await started?.stop?.();
    if (started && reason === "reload") {
      await ask(started.tap, "status", { client }).catch(() => (shared.startsItsOwn = true));
    }
  });

  pi.on("input", async ({ text }, ctx) => {
    try {
      if (!shared.isPointed) throw new Error("seamtap cannot tap this version of pi. Update both.");
      return { action: "transform", text: (await askAbout(ctx, "hide", { text })).text };
    } catch (error) {
      const goesOn = error instanceof Absent && !shared.strict;
      const outcome = goesOn ? "Strict mode is off, so this prompt goes out as it is." : "This prompt was not sent.";
      const hint = error instanceof Absent && ctx.hasUI ? " /reload starts seamtap anew." : "";
      notify(ctx, `${(error as Error).message} ${outcome}${hint}`, goesOn ? "warning" : "error");
      showStatus(ctx);
      if (goesOn) return { action: "continue" };
      if (!ctx.hasUI) process.exitCode = 1;
      return { action: "handled" };
    }
  });

  const answer = (action: string) => (text: string, ctx: ExtensionContext) =>
    askAbout(ctx, action, { text }).then(
      (answered) => notify(ctx, answered.text, "info"),
      (error) => notify(ctx, error.message + (error instanceof Absent ? strictness() : ""), "error"),
    );
  pi.registerCommand("httpsniff", {
    description: "Choose what is logged, or sum up this session: [MODEL|all] [pretty] | pretty | summary | help",
    getArgumentCompletions: (typed) =>
      SNIFF_WORDS.filter((word) => word.startsWith(typed) && word !== typed).map((value) => ({ value, label: value })),
    handler: answer("sniff"),
  });
  pi.registerCommand("cloakpipe-status", { description: "Tell whether cloaking is on", handler: answer("privacy") });
}

/** Every call of every provider passes this method, with its final base URL. pi has no event at that point. */
function pointProviders() {
  const prepare = ModelRuntime?.prototype["prepareRequest"];
  if (shared.isPointed || !prepare) return;
  shared.isPointed = true;
  ModelRuntime.prototype["prepareRequest"] = async function (this: ModelRuntime, ...args: unknown[]) {
    const { provider, model, options } = await prepare.apply(this, args);
    const session = shared.sessions.has(options.sessionId) ? options.sessionId : [...shared.sessions.keys()][0];
    const caller = callerOf(shared.sessions.get(session));
    const ownStream = this.getRegisteredProviderConfig(model.provider)?.streamSimple;
    const ownCode = Boolean(ownStream ?? this.getRegisteredNativeProvider(model.provider));
    try {
      const { tap } = await started();
      const asked = { ...caller, provider: model.provider, api: model.api, ownCode, showsNotices: true };
      const { tapped, notice } = await ask(tap, "provider", asked);
      if (notice) warn(notice);
      if (!tapped) return { provider, model, options };
      // WebSockets and Anthropic's threads send only what is new, and the tap needs the whole conversation.
      const whole = { ...model, compat: { ...model.compat, supportsMessageThreads: false } };
      const fetch = byWayOf(tap, caller, options.fetch ?? globalThis.fetch);
      return { provider, model: whole, options: { ...options, transport: "sse", fetch } };
    } catch (error) {
      if (error instanceof Absent && !shared.strict) return { provider, model, options };
      throw error;
    }
  };
}

function started() {
  return (shared.started ??= startOrJoin(getAgentDir(), !shared.startsItsOwn, warn));
}

async function askAbout(ctx: ExtensionContext, action: string, question: Partial<Question> = {}) {
  const caller = callerOf(ctx);
  return ask((await started()).tap, action, { ...caller, ...question });
}

function callerOf(ctx: ExtensionContext | undefined): Question {
  const sessions = ctx?.sessionManager;
  return { client, session: sessions?.getSessionId(), parent: sessions?.getHeader()?.parentSession };
}

/** In the background: pi does not wait for its status line. */
function showStatus(ctx: ExtensionContext) {
  askAbout(ctx, "status")
    .then(
      ({ text, strict }) => ((shared.strict = strict), text),
      () => `seamtap is not running · prompts ${shared.strict ? "are blocked" : "go out as they are"}`,
    )
    .then((text) => ctx.ui.setStatus("seamtap", text))
    .catch(() => {}); // the session has ended meanwhile
}

function strictness() {
  return shared.strict ? " Strict mode is on, so prompts are blocked." : " Strict mode is off, so prompts go out.";
}

function warn(text: string) {
  notify([...shared.sessions.values()][0], text, "warning");
}

function notify(ctx: ExtensionContext | undefined, text: string, level: "info" | "warning" | "error") {
  if (ctx?.hasUI) ctx.ui.notify(text, level);
  else console.error(text);
}
