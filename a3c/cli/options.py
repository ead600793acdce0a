"""Options that several commands share."""

from typing import Annotated

from cyclopts import Parameter

Json = Annotated[bool, Parameter(name="--json", help="Print one JSON object.")]
Set = Annotated[
    tuple[str, ...], Parameter(name="--set", help="A setting, as KEY=VALUE. Can be repeated.")
]
Workers = Annotated[
    int | None, Parameter(help="Ray workers; one a CPU by default. 0 runs here, without Ray.")
]
Address = Annotated[str | None, Parameter(help="A running Ray cluster to join, or 'auto'.")]
TrustCode = Annotated[bool, Parameter(help="Import the code that a stored run or file names.")]
