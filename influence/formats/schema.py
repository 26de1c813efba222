"""The study file's JSON schema, for editors. It is made from the tables that the reader checks against."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from influence.core import Key
from influence.formats.study_file import STUDY_KEYS, TUNE_KEYS
from influence.measure import METRIC_KEYS, RUN_KEYS, SELECTIVE_KEYS
from influence.space import OPTION_KEYS


def schema_text() -> str:
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Influence study", **_table(STUDY_KEYS)}
    values = msgspec.json.schema(list[bool | float | str]) | {"minItems": 1}
    sections = schema["properties"]
    sections["options"]["additionalProperties"] = {"oneOf": [values, _table(OPTION_KEYS)]}
    sections["constraints"]["additionalProperties"] = {"type": "string"}
    sections["metrics"]["additionalProperties"] = _table(METRIC_KEYS)
    sections["run"] |= _table(RUN_KEYS)
    sections["run"]["properties"]["selective"] |= {"properties": _table(SELECTIVE_KEYS)["properties"]}
    sections["tune"] |= _table(TUNE_KEYS)
    return json.dumps(schema, indent=2) + "\n"


def _table(keys: Mapping[str, Key]) -> dict[str, Any]:
    properties = {name: _value(key) for name, key in keys.items()}
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _value(key: Key) -> dict[str, Any]:
    value = {"description": key.help, **msgspec.json.schema(key.union)}
    if key.choices and key.accepted == (str,):
        value["enum"] = key.choices
    return value if key.minimum is None else value | {"minimum": key.minimum}
