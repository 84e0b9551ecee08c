"""The steps of a design's history, as code."""

import json


def literal(value: object) -> str:
    """As it is typed, with double quotes."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(key)}: {literal(item)}' for key, item in value.items())}}}"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | list | tuple) else str(value)


def call(name: str, /, *arguments: object, **options: object) -> str:
    """``name(...)``, with those options that are given."""
    named = (f"{option}={literal(value)}" for option, value in options.items() if value is not None)
    return f"{name}({', '.join([*map(literal, arguments), *named])})"
