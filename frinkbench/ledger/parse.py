"""Bytes to a receipt, whichever format and version they are in, and back."""

import re

from pydantic import ValidationError
from pydantic_core import from_json

from frinkbench.errors import field_problems
from frinkbench.files import MIB, json_text, too_large
from frinkbench.model.receipt import FORMAT, VERSION, Receipt
lazy from frinkbench.importing.frink import NEWEST_SCHEMA, FrinkReceipt
lazy from frinkbench.model.migrations.version1 import Version1

RECEIPT_LIMIT = 4 * MIB
_OUR_MARK = f'"{FORMAT}"'
# An engine's version is a string, so only the format's own can match.
_VERSION = re.compile(r'"version"\s*:\s*(\d+)')


class InvalidReceipt(Exception):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("; ".join(problems))
        self.problems = problems


def parse_receipt(data: bytes) -> Receipt:
    document = validate(data)
    return document if isinstance(document, Receipt) else document.translate()


def serialise(receipt: Receipt) -> bytes:
    """Indented, but with a sample a line, so that a long run still reads as a table."""
    head = receipt.model_dump_json(indent=1, exclude_defaults=True, exclude={"samples"})
    lines = ",".join(f"\n  {s.model_dump_json(exclude_defaults=True)}" for s in receipt.samples)
    return (head.removesuffix("\n}") + f',\n "samples": [{lines}\n ]\n}}\n').encode()


def validate(data: bytes) -> Receipt | FrinkReceipt:
    """frink's receipt is left as it is, for a caller that may not need it translated."""
    if len(data) > RECEIPT_LIMIT:
        raise InvalidReceipt([str(too_large(RECEIPT_LIMIT).strerror)])
    try:
        text = json_text(data)
        if _OUR_MARK not in text:
            return FrinkReceipt.model_validate_json(text)
        if (version := _VERSION.search(text)) and version[1] == "1":
            return Version1.model_validate_json(text).translate()
        return Receipt.model_validate_json(text)
    except ValidationError as error:
        problem = _format_problem(text)
        raise InvalidReceipt([problem] if problem else field_problems(error)) from error
    except ValueError as error:
        raise InvalidReceipt([str(error)]) from error


def _format_problem(text: str) -> str | None:
    """A fault of the whole file, beside which complaints about its fields would be noise."""
    try:
        document = from_json(text)
    except ValueError as error:
        return f"not valid JSON: {error}"
    if not isinstance(document, dict) or not document.keys() & {"format", "schema", "kind"}:
        return "not a receipt: it has neither frinkbench's `format` nor frink's `schema`"
    ours = "format" in document
    if ours and document["format"] != FORMAT:
        return f"format: should be {FORMAT!r}, not {document['format']!r:.60}"
    key, newest = ("version", VERSION) if ours else ("schema", NEWEST_SCHEMA)
    number = document.get(key)
    if number is None:
        return f"{key}: missing, so the file's format cannot be known"
    if type(number) is int and number > newest:
        return f"{key}: {number} is newer than {newest}, the last one known. Upgrade frinkbench"
    return None
