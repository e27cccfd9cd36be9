"""A made-up session. `python -m tests.viewer.story docs/viewer.png` takes the README's picture of it."""

import sys
import tempfile
from pathlib import Path

from seamtap.demo.provider import Say, ScriptedProvider, ToolCall, Usage
from tests.running import Seamtap

from .driving import Chat, chromium, viewing

PROMPT = "The cart total ignores the quantity. Find out why and fix it."
REMINDER = "<system-reminder>Run pytest before you finish.</system-reminder>"
TASK = "List every caller of total()"
SOURCE = "def total(items):\n    return sum(item.price for item in items)\n"
ANSWER = """Each price is now multiplied by its **count**, and the tests pass.

```python
def total(items):
    return sum(item.price * item.count for item in items)
```"""


def tell(tap, provider):
    """Seven calls. The fifth misses the cache, since the date in the system prompt changes."""
    main = Chat(tap, provider, "7c1e52aa-checkout", system="You write code.\nToday is 3 March.")
    read = ToolCall("Read", {"file_path": "shop/cart.py"})
    main.say(f"{REMINDER}\n{PROMPT}", "I'll read the code first.", [read], Usage(6, 90, 11_000, 3_200))
    delegate = ToolCall("Agent", {"description": "Find the callers", "prompt": TASK})
    main.give(SOURCE, answer="", calls=[delegate], usage=Usage(4, 160, 14_200, 5_900))

    helper = Chat(tap, provider, "7c1e52aa-checkout", agent="a41f", system="You search code.")
    helper.say(TASK, "", [ToolCall("Bash", {"command": "grep -rn 'total(' shop"})], Usage(4, 70, 4_000, 2_400))
    helper.give("shop/checkout.py:31", answer="Only `checkout.py` calls it.", usage=Usage(4, 40, 6_400, 900))

    main.system = "You write code.\nToday is 4 March."
    test = ToolCall("Bash", {"command": "python fix_cart.py && pytest -q"})
    main.give("Only checkout.py calls it.", answer="", calls=[test], usage=Usage(4, 240, 0, 23_400))
    main.give("12 passed in 0.31s", answer=ANSWER, usage=Usage(4, 130, 23_400, 2_100))
    main.say("Thanks. Commit it.", "Committed.", usage=Usage(4, 30, 25_500, 1_300))


def take_picture(path):
    with tempfile.TemporaryDirectory() as folder, Seamtap(Path(folder)) as seamtap:
        with ScriptedProvider(lambda seen: Say()).in_thread() as provider:
            tell(tap := seamtap.serve(provider.url), provider)
            tap.stop()
        with viewing(seamtap, "--no-open") as url, chromium() as browser:
            page = browser.new_page(viewport={"width": 1280, "height": 1060})
            page.goto(f"{url}session?id=last")
            page.locator(".fold.change").evaluate("fold => fold.open = true")
            page.get_by_text("Live").wait_for()
            page.screenshot(path=path)


if __name__ == "__main__":
    take_picture(sys.argv[1])
