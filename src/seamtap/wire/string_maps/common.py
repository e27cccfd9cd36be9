"""Builds the maps of a protocol's own structure, and describes JSON Schema, which every format embeds."""

from typing import Any

from seamtap.wire.prompt.strings import ENUM, NAME, ByName, StringMap


def vocabulary(*, enums: str, objects: str, names: str, **others: StringMap) -> dict[str, StringMap]:
    """Returns a map of keys that mean the same at any depth, as long as only such keys lead there.

    A string under one of `enums` is the protocol's own word, and one under `objects` is text.
    """
    known: dict[str, StringMap] = {}
    known |= dict.fromkeys(enums.split(), lambda value: known if isinstance(value, dict) else ENUM)
    known |= dict.fromkeys(objects.split(), known)
    known |= dict.fromkeys(names.split(), NAME) | others
    return known


def schema(node: Any) -> StringMap:
    """The map of a JSON Schema. Its descriptions, titles and examples are text."""
    return _SCHEMA_OF_CHOICE if isinstance(node, dict) and "enum" in node else _SCHEMA


_SUBSCHEMAS = """items prefixItems additionalItems unevaluatedItems contains additionalProperties additional_properties
    unevaluatedProperties propertyNames anyOf any_of oneOf allOf not if then else contentSchema"""
_NAMED_SUBSCHEMAS = "properties patternProperties dependentSchemas $defs defs definitions"
_SCHEMA_NAMES = """$schema $id $anchor $ref ref required dependentRequired enum const pattern discriminator
    propertyOrdering property_ordering"""
_SCHEMA: dict[str, StringMap] = {
    **dict.fromkeys(("type", "format", "contentEncoding", "contentMediaType"), ENUM),
    **dict.fromkeys(_SCHEMA_NAMES.split(), NAME),
    **dict.fromkeys(_SUBSCHEMAS.split(), schema),
    **dict.fromkeys(_NAMED_SUBSCHEMAS.split(), ByName(schema)),
}
_SCHEMA_OF_CHOICE = _SCHEMA | {"default": NAME}
