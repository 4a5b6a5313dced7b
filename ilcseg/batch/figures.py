"""Aldavert et al.'s Figures 4 and 5, for any image: a row for each class, a column a size."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from ilcseg.arrays import Array
from ilcseg.batch.planes import Plane
from ilcseg.imaging.grid import colours
from ilcseg.imaging.resizing import resize, shrunk_shape
from ilcseg.methods.protocol import Explains, Explanation, Segmentation

#: Only so many classes get a row: those that cover most of the image.
_MOST_ROWS = 6
_PANEL_PIXELS = 480
_PANEL_INCHES = 2.2


@dataclass(frozen=True)
class Figures:
    rgb: Array
    result: Segmentation
    classes: Sequence[str]
    steps: Explanation

    @classmethod
    def of(cls, plane: Plane) -> "Figures":
        predictor = plane.job.model.predictor
        assert isinstance(predictor, Explains)
        steps = predictor.explain(plane.picture, plane.subject.scale)
        return cls(colours(plane.picture), plane.result, plane.legend.names, steps)

    def write_weights(self, path: Path) -> None:
        """Figure 4: each word's weight in the linear classifier, where the word occurs."""
        word_weights = self.steps.word_weights
        magnitudes = np.concatenate([np.abs(_reduced(grid)).ravel() for grid in word_weights])
        reach = float(np.percentile(magnitudes, 99)) or 1.0
        scale = Normalize(-reach, reach)
        self._write(path, self._by_size(word_weights), "word weight", "RdBu_r", scale)

    def write_sizes(self, path: Path) -> None:
        """Figure 5: the result at each size, beside the fused one."""
        rows = range(0, len(self.rgb), step := _step(self.rgb))
        fused = np.stack([self.result.probability_rows(y, y + 1)[0, ::step].copy() for y in rows])
        columns = [*self._by_size(self.steps.probabilities), ("fused", fused)]
        self._write(path, columns, "probability", "RdYlBu_r", Normalize(0, 1))

    def _by_size(self, grids: Sequence[Array]) -> list[tuple[str, Array]]:
        return [
            (f"size {size}", _reduced(grid))
            for size, grid in zip(self.steps.sizes, grids, strict=True)
        ]

    def _write(
        self,
        path: Path,
        columns: Sequence[tuple[str, Array]],
        quantity: str,
        shades: str,
        scale: Normalize,
    ) -> None:
        height, width = self.rgb.shape[:2]
        photo = resize(self.rgb, shrunk_shape(self.rgb.shape, _PANEL_PIXELS))
        shown = np.sort(np.argsort(-self.result.areas)[:_MOST_ROWS])

        row_inches = _PANEL_INCHES * np.clip(height / width, 0.4, 2)
        inches = (_PANEL_INCHES * (len(columns) + 1) + 1.2, row_inches * len(shown) + 0.4)
        figure = Figure(inches, dpi=110, layout="constrained")
        panels = figure.subplots(len(shown), len(columns) + 1, squeeze=False)
        extent = (0, width, height, 0)
        for label, (first, *others) in zip(shown, panels, strict=True):
            first.imshow(photo, extent=extent)
            first.set_ylabel(self.classes[label], parse_math=False)
            for panel, (_, grid) in zip(others, columns, strict=True):
                drawn = panel.imshow(grid[..., label], shades, scale, extent=extent)
        for panel, (title, _) in zip(panels[0], [("image", photo), *columns], strict=True):
            panel.set_title(title)
        for panel in panels.flat:
            panel.set(xticks=[], yticks=[])
        figure.colorbar(drawn, ax=panels, label=quantity, aspect=12 * len(shown), pad=0.01)
        figure.savefig(path, format="png")


def _step(picture: Array) -> int:
    return int(-(-max(picture.shape[:2]) // _PANEL_PIXELS))


def _reduced(grid: Array) -> Array:
    return grid[:: _step(grid), :: _step(grid)]
