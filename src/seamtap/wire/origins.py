"""The origins of the vendors' own APIs. A launch imports this, so it imports nothing."""

ANTHROPIC, OPENAI, CHATGPT = "https://api.anthropic.com", "https://api.openai.com", "https://chatgpt.com"
GEMINI, CODE_ASSIST = "https://generativelanguage.googleapis.com", "https://cloudcode-pa.googleapis.com"
