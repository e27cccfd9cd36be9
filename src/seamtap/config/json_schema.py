"""The JSON Schema for editors. `python -m seamtap.config.json_schema` writes it again from the types."""

from pathlib import Path

import msgspec

from seamtap.config.schema import Config

SCHEMA_FILE = Path(__file__).with_name("seamtap.schema.json")


def json_schema() -> str:
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        # VS Code reads these two, and then accepts as much of JSON5.
        "allowComments": True,
        "allowTrailingCommas": True,
        **msgspec.json.schema(Config),
    }
    return msgspec.json.format(msgspec.json.encode(schema).decode()) + "\n"


if __name__ == "__main__":
    SCHEMA_FILE.write_text(json_schema(), encoding="utf-8", newline="\n")
