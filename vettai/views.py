"""What the typed dictionaries that callers see have in common.

Each feature declares its own, and the API's routes name them as their answers.
"""

from typing import Annotated

from pydantic import Field, StringConstraints

Amount = Annotated[
    str, StringConstraints(max_length=160), Field(description="A decimal in whole units", examples=["0.5"])
]
