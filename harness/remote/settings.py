"""The settings that every caller of something outside harness has."""

from typing import Annotated

from pydantic import Field

Concurrency = Annotated[int, Field(ge=1, le=256)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
