"""The `detail` section, of the methods that have a pixel step."""

from typing import Annotated

from pydantic import Field

from ilcseg.config.section import Section

Width = Annotated[int, Field(ge=4, le=64, multiple_of=4)]
_TRIAL_STEPS = 250


class Detail(Section):
    enabled: bool = False
    #: The network's planes at each level, from the full scale down.
    widths: tuple[Width, ...] = Field(default=(4, 16, 24), min_length=3, max_length=5)
    steps: int = Field(default=1500, ge=1, le=1_000_000)
    #: The share of the local mean that is taken from each pixel. At 1, uneven light has no effect.
    flatten: float = Field(default=0.75, ge=0, le=1)
    #: A factor on how much the crops vary in light and tint.
    variety: float = Field(default=1, ge=0, le=10)
    #: For scribbles, which the coarse model learns by heart: the network learns without that model,
    #: whose scores are then added with this weight. None: it learns to correct those scores.
    context: float | None = Field(default=None, ge=0, le=1)

    def lighter(self) -> "Detail":
        return self.model_copy(update={"steps": min(self.steps, _TRIAL_STEPS)})
