"""Generated clean pages of random text, rules and drawings, with exact labels."""

import string
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

PAGE_SIZE = 768
LETTERS = list("eeeeetttaaaooiiinnsssrrhhlldcumfpgwybvkxjqz")
SYMBOLS = list(string.digits * 2 + string.ascii_uppercase + ".,:;-()%/=+")
CHINESE_FONTS = ("gbsn", "gkai")
CHINESE_FONT_WEIGHT = 4  # relative to a Latin font
SCRIPT_FONTS = ("Kristi", "Joscelyn", "Dancing", "dkg", "Breip", "Blanken", "Z003")
HAIRLINE_FONTS = SCRIPT_FONTS + CHINESE_FONTS  # these need at least 22 pixels


def generate_chinese_line(length: int, rng: np.random.Generator) -> str:
    """Return common hanzi from GB 2312, about as wide as `length` Latin letters."""
    codes = rng.integers((0xB0, 0xA1), (0xD7, 0xFF), (length // 2 + 1, 2), np.uint8)
    return codes.tobytes().decode("gb2312")


def generate_latin_line(length: int, rng: np.random.Generator) -> str:
    """Return about `length` characters of random words."""
    words = []
    for word_length in rng.integers(1, 9, length // 5 + 1):
        word = "".join(
            rng.choice(SYMBOLS if rng.random() < 0.12 else LETTERS, word_length)
        )
        word = word.capitalize() if rng.random() < 0.15 else word
        words.append(word + str(rng.choice(["", ".", ","], p=[0.8, 0.1, 0.1])))
    return " ".join(words)


def draw_shapes(canvas: Image.Image, rng: np.random.Generator) -> None:
    """Draw rules, frames, rings, dots and polylines."""
    draw = ImageDraw.Draw(canvas)
    for kind in rng.integers(0, 5, rng.integers(1, 8)):
        left, top = rng.integers(0, canvas.width * 3 // 4, 2).tolist()
        width, height = rng.integers(20, canvas.width // 2, 2).tolist()
        box = (left, top, left + width, top + height)
        stroke = int(rng.integers(1, 5)) * canvas.width // PAGE_SIZE
        if kind == 0:
            draw.line((0, top, canvas.width, top), 255, stroke)
        elif kind == 1:
            draw.rectangle(box, outline=255, width=stroke)
        elif kind == 2:
            draw.ellipse(box, outline=255, width=stroke)
        elif kind == 3:
            draw.ellipse((left, top, left + 6 * stroke, top + 6 * stroke), 255)
        else:
            draw.line(rng.integers(0, canvas.width, 6).tolist(), 255, stroke)


def generate_page(font_paths: list[Path], seed: tuple[int, int]) -> NDArray[np.float32]:
    """Return the planes (opacity, paper, label) of one page, each in [0, 1]."""
    rng = np.random.default_rng(seed)
    # Hinted type at its final size and reduced type have different edges.
    oversampling = int(rng.choice([1, 3]))
    side = PAGE_SIZE * oversampling
    canvas = Image.new("L", (side, side))
    draw = ImageDraw.Draw(canvas)
    strength = np.ones((PAGE_SIZE, 1), np.float32)
    is_small, is_sparse, has_light_ink = rng.random(3) < (0.25, 0.2, 0.3)
    base_size = rng.uniform(9, 14) if is_small else np.exp(rng.uniform(2.6, 4.3))
    if not is_small and rng.random() < 0.18:
        base_size = rng.uniform(80, 300)
    is_chinese = np.array([path.name.startswith(CHINESE_FONTS) for path in font_paths])
    font_weights = np.where(is_chinese, CHINESE_FONT_WEIGHT, 1)
    top = 0
    while top < PAGE_SIZE:
        font_index = rng.choice(len(font_paths), p=font_weights / font_weights.sum())
        path = font_paths[font_index]
        generate_line = (
            generate_chinese_line if is_chinese[font_index] else generate_latin_line
        )
        is_heading = rng.random() < 0.15
        size = min(round(base_size * (rng.uniform(1.3, 4) if is_heading else 1)), 400)
        size = max(size, 22) if path.name.startswith(HAIRLINE_FONTS) else size
        font = ImageFont.truetype(path, size * oversampling)
        is_light = has_light_ink and rng.random() < (0.7 if is_heading else 0.2)
        strength[top:] = rng.uniform(0.25, 0.7) if is_light else 1
        line_height = round(size * rng.uniform(1.15, 1.7))
        for _ in range(1 if is_heading or size > 80 else rng.integers(1, 12)):
            left = rng.uniform(0, 0.7 if is_sparse else 0.05) * side
            length = int(rng.uniform(0.2 if is_sparse else 1.5, 2.5) * PAGE_SIZE / size)
            if not is_sparse or rng.random() < 0.2:
                draw.text(
                    (left, top * oversampling), generate_line(length, rng), 255, font
                )
            top += line_height
    if rng.random() < 0.3:
        draw_shapes(canvas, rng)
    canvas = label = canvas.reduce(oversampling)
    if rng.random() < (0.2 if is_small else 0.5):
        # A two-level original seen through a scanner's optics keeps its hairlines.
        label = canvas.point(lambda level: 255 * (level > 110))
        canvas = label.filter(ImageFilter.GaussianBlur(rng.uniform(0.2, 0.6)))
    opacity = strength * np.asarray(canvas, np.float32) / 255
    return np.stack(
        [opacity, np.ones_like(opacity), np.asarray(label, np.float32) / 255]
    )
