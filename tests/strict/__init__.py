"""Mock providers that refuse what their vendors refuse. They share no code with seamtap.

    with Chat(dialect="deepseek") as up:                 # or Anthropic(), Responses(), Gemini()
        up.will(Reply(calls=[Call("ls", {"path": "."})]), Fail(429, wait=30), Reply("Done."))
        ...                                              # call up.url with up.key
        up.turns, up.refusals                            # what it accepted, and why it refused the rest

Field names and types are checked against the official SDKs' request types; the other rules and the wording of the
errors follow the vendors' documentation and their users' reports.
"""

from .anthropic import Anthropic
from .chat import Chat
from .gemini import Gemini
from .provider import Call, Fail, Reply
from .responses import Responses

PROVIDERS = {provider.format: provider for provider in (Anthropic, Chat, Responses, Gemini)}

__all__ = ["PROVIDERS", "Anthropic", "Call", "Chat", "Fail", "Gemini", "Reply", "Responses"]
