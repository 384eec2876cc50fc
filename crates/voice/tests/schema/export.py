"""Prints client-events.json. Run it with `pip install openai==3.76.1`."""

import json

from openai.types.realtime import RealtimeClientEvent
from pydantic import TypeAdapter

schema = TypeAdapter(RealtimeClientEvent).json_schema()
for definition in schema["$defs"].values():
    definition["additionalProperties"] = False
print(json.dumps(schema, indent=1))
