"""The settings page of the docs: `python -m implicitce.pipeline.reference > docs/settings.md`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from implicitce.interactions.settings import Settings
from implicitce.pipeline.settings import Like2VecRunSettings, RunSettings

_INTRODUCTION = """\
# Settings

`implicitce run` starts from these defaults, applies `--config FILE.toml`, then each `--set`.
A name needs no group when only one group has it. An unknown name is an error.

```toml
[data]
min_users = 1

[model]
dimensions = 128
```

```sh
implicitce run ... --set min_users=1 --set model.dimensions=128
```

A `--set` value is read as JSON (`true`, `null`, `[1, 2]`), or else as text. In Python, the `model`
settings are the keyword arguments of `ImplicitCE(...)`.

This page is generated: `python -m implicitce.pipeline.reference > docs/settings.md`."""
_HEADING = ("| Setting | Default | Values | Meaning |", "|---|---|---|---|")
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def settings_page() -> str:
    lines = [_INTRODUCTION]
    for group, field in RunSettings.model_fields.items():
        lines += ["", f"## {group}", "", f"{field.description}.", ""]
        lines += [*_HEADING, *_rows(field.default, f"{group}.")]
    lines += ["", "## implicitce like2vec", "", "That command takes these instead.", ""]
    lines += [*_HEADING, *_rows(Like2VecRunSettings(), "")]
    return "\n".join(lines) + "\n"


def _rows(defaults: Settings, prefix: str) -> Iterator[str]:
    schemas = defaults.model_json_schema()["properties"]
    for name, default in defaults.model_dump(mode="json").items():
        if isinstance(inner := getattr(defaults, name), Settings):
            yield from _rows(inner, f"{prefix}{name}.")
        else:
            values, meaning = _values(schemas[name]), schemas[name]["description"]
            yield f"| `{prefix}{name}` | `{json.dumps(default)}` | {values} | {meaning} |"


def _values(schema: Mapping[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_values, schema["anyOf"]))
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if "items" in schema:
        return f"list of {_values(schema['items'])}"
    bounds = [f"{sign} {schema[key]}" for key, sign in _BOUNDS.items() if key in schema]
    return f"{schema.get('type', 'any')} {', '.join(bounds)}".strip()


if __name__ == "__main__":
    print(settings_page(), end="")
