// Takes the names of internal hosts out of what the model says, as for a shared screen.
// Every format keeps a reply's words under `text` or `content`; tool calls are left to work.

const INTERNAL = /\b[a-z0-9.-]{1,200}\.(corp|internal)\b/gi;
const TOOL_INPUT = new Set(["input", "args"]);

function redact(value, key) {
  if (typeof value === "string") return key === "text" || key === "content" ? value.replace(INTERNAL, "[host]") : value;
  if (Array.isArray(value)) return value.map((each) => redact(each, key));
  if (value === null || typeof value !== "object" || TOOL_INPUT.has(key)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, redact(each, name)]));
}

const { body } = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
process.stdout.write(JSON.stringify({ body: redact(body) }));
