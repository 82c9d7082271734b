"""A page of charts of what a VM's JIT did. It needs the `report` extra."""

try:
    from .page import Report, report
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"reports need {error.name}: install tierup with its `report` extra", name=error.name
    ) from None

__all__ = ["Report", "report"]
