"""A frame-by-frame player that needs no network and no video codec."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrf_figures.canvas import RED, Figure
from mrf_figures.charts import Plot
from mrf_figures.labels import get_label
from mrf_figures.pictures import draw_image, draw_images

STRIP_FRAME_COUNT = 5  # frames that replace the player in print


@dataclass(frozen=True, repr=False)
class Animation:
    """A player, whose frames are drawn when a notebook displays it."""

    states: NDArray[Any]
    curve: NDArray[Any]
    curve_name: str
    titles: list[str]
    unit: str

    def _encode_frames(self) -> Iterator[bytes]:
        figure = Figure(4.8, 4.2)
        top, bottom = figure.subplots(2, height_ratios=[2.1, 1])
        image = draw_image(top, self.states[0], self.titles[0])
        Plot(self.unit, self.curve_name, {"": self.curve}).draw(bottom)
        (cursor,) = bottom.plot([], [], "o", color=RED, ms=9, animated=True)
        top.set_animated(True)
        figure.canvas.draw()  # the layout and the curve, which no frame changes
        background = figure.canvas.copy_from_bbox(figure.bbox)
        min_font_size = figure.find_min_font_size()
        for index, title in enumerate(self.titles):
            image.set_data(self.states[index])
            top.set_title(title)
            cursor.set_data([index], [self.curve[index]])
            figure.canvas.restore_region(background)
            figure.draw_artist(top)
            figure.draw_artist(cursor)
            yield figure.encode_image(figure.copy_canvas(), min_font_size)

    def _format_print_images(self) -> str:
        last = len(self.states) - 1
        if self.unit == "sweep":  # a solver changes the state most in its first sweeps
            indices = np.append(0, np.geomspace(1, last, STRIP_FRAME_COUNT - 1))
        else:
            indices = np.linspace(0, last, STRIP_FRAME_COUNT)
        rows, columns = self.states[0].shape
        strip = draw_images(
            {
                get_label(f"{self.unit}_n", k): self.states[k]
                for k in map(round, indices)
            },
            columns=3 if columns > 1.5 * rows else None,  # wide frames take two rows
        )
        chart = Figure(1.9)
        Plot(self.unit, self.curve_name, {"": self.curve}).draw(*chart.panels(1))
        return "".join(
            _format_image(figure.encode_png(), get_label(key), 'class="strip"')
            for figure, key in [(strip, "strip"), (chart, self.curve_name)]
        )

    def _repr_html_(self) -> str:
        template = Path(__file__).with_name("player.html").read_text(encoding="utf-8")
        keys = ("play", "pause", "previous", "next")
        frames = (
            _format_image(png, self.titles[index], "hidden" if index else "")
            for index, png in enumerate(self._encode_frames())
        )
        return Template(template).substitute(
            {key: escape(get_label(key)) for key in keys},
            unit=escape(get_label(self.unit)),
            frames="".join(frames),
            last=len(self.titles) - 1,
            strip=self._format_print_images(),
        )


def _format_image(png: bytes, description: str, attributes: str) -> str:
    source = f"data:image/png;base64,{b64encode(png).decode()}"
    return f'<img src="{source}" alt="{escape(description)}" {attributes}>'


def draw_animation(
    history: ArrayLike,
    curve: ArrayLike,
    name: str,
    notes: list[str],
    unit: str = "sweep",
) -> Animation:
    """Draw the state above and a curve below, with one frame and one note per `unit`.

    The catalogue must have the keys `unit` and `unit` + "_n".
    """
    states = np.asarray(history)
    if len(notes) != len(states):
        raise ValueError(f"notes has {len(notes)} items, but history has {len(states)}")
    titles = [f"{get_label(f'{unit}_n', k)} · {note}" for k, note in enumerate(notes)]
    return Animation(states, np.asarray(curve), name, titles, unit)
