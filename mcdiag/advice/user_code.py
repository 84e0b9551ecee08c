"""The user's own code, which the suggested calls continue."""

from dataclasses import dataclass

from mcdiag.report.blocks import Item


@dataclass(frozen=True)
class UserCode:
    """How the user's code reaches what was diagnosed.

    ``source`` is the arguments that they passed. ``setup`` makes an mcdiag fit called ``fit``
    of them; it is empty if they have one, and None if there can be none.
    """

    source: str = "fit"
    setup: str | None = ""

    def before(self, steps: list[Item]) -> list[Item]:
        """The steps, after the line that makes the fit if they need it."""
        if self.setup and any(step.code for step in steps):
            return [Item("Make the fit that the next calls use.", self.setup), *steps]
        return steps
