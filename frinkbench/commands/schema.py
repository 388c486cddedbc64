import json
from enum import StrEnum
from typing import Annotated

import typer

lazy from frinkbench.schemas import json_schema


class Document(StrEnum):
    RECEIPT = "receipt"
    DECISION = "decision"
    SUITE = "suite"
    TARGET = "target"
    FLEET = "fleet"


def command(document: Annotated[Document, typer.Argument(help="Which file's schema.")]) -> None:
    """Print a file format's JSON Schema."""
    print(json.dumps(json_schema(document), indent=2, ensure_ascii=False))
