// opencode's plugin. Every provider's calls end in the global `fetch`, also those that a login sends elsewhere.

import { type Config, enableProviders, type Project } from "./opencode_config.ts";
import { ask, byWayOf, tapOfThisRun } from "./tap.ts";

interface Chat {
  sessionID: string;
  model: { providerID: string; api: { npm: string } };
}

const client = "opencode";
let isPointed = false; // opencode starts a plugin once for each project

export const Seamtap = async (project: Project) => {
  const tap = tapOfThisRun();
  if (!tap) return {};
  const { mustTapAll } = tap;
  if (!isPointed) {
    isPointed = true;
    for (const name of Object.keys(JSON.parse(process.env.SEAMTAP_RUN ?? "{}"))) {
      if (name.startsWith("npm_config_")) delete process.env[name]; // they were for opencode's start alone
    }
    const direct = globalThis.fetch;
    const pointed: typeof fetch = (input, init) => {
      const request = input instanceof Request ? input : undefined;
      const headers = new Headers(init?.headers ?? request?.headers);
      const session = headers.get("x-opencode-session-id") ?? "";
      const isForModel = session || headers.get("user-agent")?.includes("ai-sdk/");
      const isPost = (init?.method ?? request?.method)?.toUpperCase() === "POST";
      return (isForModel && isPost ? byWayOf(tap, { client, session, mustTapAll }, direct) : direct)(input, init);
    };
    globalThis.fetch = Object.assign(pointed, direct);
  }
  return {
    config: async (config: Config) => {
      enableProviders(config, project);
      if (tap.opencodeProvider) config.enabled_providers?.push(tap.opencodeProvider);
    },
    "chat.params": async ({ sessionID, model }: Chat) => {
      await ask(tap, "provider", { client, session: sessionID, mustTapAll, provider: model.providerID, api: model.api.npm });
    },
  };
};
