// Asks the tap what to do. The other end is proxy/control.py, and launch/shell.py sets the variable.

export interface Tap {
  url: string;
  token: string;
  cloak: boolean | null;
  mustTapAll: boolean;
  /** For --use: the provider that pi is to register, and the name of the one that opencode is to enable. */
  piProvider?: object;
  opencodeProvider?: string;
}

export interface Question {
  client: string;
  session?: string;
  parent?: string;
  mustTapAll?: boolean;
  provider?: string;
  api?: string;
  ownCode?: boolean;
  showsNotices?: boolean;
  url?: string;
  text?: string;
}

export interface Answer {
  text: string;
  strict: boolean;
  tapped?: boolean;
  notice?: string;
  path?: string;
}

/** No tap answered. The message avoids the words on which a harness tries again. */
export class Absent extends Error {}

export function tapOfThisRun(): Tap | undefined {
  return process.env.SEAMTAP_CONTROL ? JSON.parse(process.env.SEAMTAP_CONTROL) : undefined;
}

export async function ask(tap: Tap, action: string, question: Question): Promise<Answer> {
  let response: Response, answer: Answer & { error?: string };
  try {
    response = await fetch(`${tap.url}/-/seamtap/${action}`, {
      method: "POST",
      headers: { authorization: `Bearer ${tap.token}` },
      body: JSON.stringify(question),
    });
    answer = (await response.json()) as typeof answer;
  } catch {
    throw new Absent("seamtap is not running.");
  }
  if (!response.ok) throw new Error(`seamtap: ${answer.error}`);
  return answer;
}

/** `send`, by way of the tap. The harness keeps its own base URLs, on which its choice of dialect depends. */
export function byWayOf(tap: Tap, caller: Question, send: typeof fetch): typeof fetch {
  return async (input, init) => {
    const isRequest = input instanceof Request;
    const { path } = await ask(tap, "route", { ...caller, url: isRequest ? input.url : String(input) });
    if (!path) return send(input, init);
    return send(isRequest ? new Request(tap.url + path, input) : tap.url + path, init);
  };
}
