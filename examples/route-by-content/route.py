"""Sends a conversation to a local model if its first prompt says #local. Usage: route.py TARGET MODEL

It looks at the first message only, so that a conversation never changes provider and loses its cache.
"""

import json
import sys

target, model = sys.argv[1:]
envelope = json.load(sys.stdin)
opening = next((message for message in envelope["body"]["messages"] if message["role"] == "user"), None)

if "#local" in json.dumps(opening):
    json.dump({"target": target, "body": envelope["body"] | {"model": model}}, sys.stdout)
# Printing nothing leaves the call as it is.
