"""The contract of `binarize_page`: inputs, results, tiles and memory."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image

from benchmarks.documents_pages import generate_page
from mrf_documents import binarize_page, compute_unary_field, infer_means


@pytest.fixture(scope="module")
def image():
    return generate_page("stains", 0).image[30:233, 30:331]


def test_image_is_the_sign_of_the_means(image):
    result = binarize_page(image)
    assert (result.image.dtype, result.means.dtype) == (np.uint8, np.float32)
    assert result.means.shape == image.shape
    assert -1 <= result.means.min() < 0 < result.means.max() <= 1
    np.testing.assert_array_equal(result.image, np.where(result.means > 0, 0, 255))
    np.testing.assert_array_equal(result.means, infer_means(compute_unary_field(image)))


@pytest.mark.parametrize("tile_size", [40, 64, 200])
def test_tiled_and_untiled_results_agree(image, tile_size):
    for stage in (compute_unary_field, lambda *a, **k: binarize_page(*a, **k).means):
        untiled = stage(image, tile_size=1024)
        np.testing.assert_allclose(
            stage(image, tile_size=tile_size), untiled, atol=1e-3
        )


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda x: x * np.uint16(257), id="16-bit"),
        pytest.param(
            lambda x: (x * np.uint16(16)).astype(">u2"), id="12-bit big-endian"
        ),
        pytest.param(lambda x: x / 255, id="float in [0, 1]"),
        pytest.param(lambda x: x.astype(np.float16), id="float in [0, 255]"),
        pytest.param(lambda x: x * 1e300, id="beyond float32"),
        pytest.param(lambda x: np.dstack([x, x, x]), id="RGB"),
        pytest.param(lambda x: x[..., None], id="one channel"),
        pytest.param(np.asfortranarray, id="column-major"),
        pytest.param(np.ndarray.tolist, id="list"),
    ],
)
def test_representation_does_not_change_the_result(image, convert):
    expected = binarize_page(image).means
    np.testing.assert_allclose(binarize_page(convert(image)).means, expected, atol=1e-3)


def test_input_is_not_modified():
    image = generate_page("light on dark", 0).image[:200, :200].astype(np.float32)
    image /= image.max()
    original = image.copy()
    binarize_page(image)
    np.testing.assert_array_equal(image, original)


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (700, 1), (7, 9), (300, 200, 3)])
@pytest.mark.parametrize("level", [90, 255])
def test_uniform_page_of_any_shape_is_white(shape, level):
    result = binarize_page(np.full(shape, level, np.uint8))
    np.testing.assert_array_equal(result.image, np.full(shape[:2], 255))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros(5), r"shape .* got \(5,\)"),
        (np.zeros((5, 5, 4)), "alpha"),
        (np.zeros((5, 5, 3, 1)), "shape"),
        (np.zeros((0, 5)), "empty"),
        ([[1, 2], [3]], "rectangular"),
        ([[0.5, np.nan]], "NaN"),
        ([[0.5, np.inf]], "infinity"),
        ([[-1, 1]], "negative"),
        ([[1j]], "complex"),
        ("page.png", "real numbers, got a path"),
        *[
            (Image.new(mode, (8, 8)), f"mode {mode}")
            for mode in ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV")
        ],
        (None, "real numbers"),
        (np.ma.masked_equal([[1, 2]], 2), "masked"),
        (np.broadcast_to(np.uint8(0), (10**6, 10**6)), "limit"),
    ],
)
def test_bad_image_is_refused_with_the_cause(image, cause):
    with pytest.raises(ValueError, match=cause):
        binarize_page(image)


@pytest.mark.parametrize("tile_size", [0, -8, 100, 64.0, None])
def test_bad_tile_size_is_refused(image, tile_size):
    with pytest.raises(ValueError, match="tile_size"):
        binarize_page(image, tile_size=tile_size)


@pytest.mark.parametrize(
    "arguments",
    [
        {"unary_field": [1.0]},
        {"unary_field": [[np.nan]]},
        {"coupling": np.inf},
        {"sweep_count": -1},
    ],
)
def test_bad_mean_field_argument_is_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        infer_means(**{"unary_field": [[1.0]]} | arguments)


def test_mean_field_reaches_its_fixed_point_across_tiles():
    field = np.random.default_rng(0).normal(size=(40, 50))
    means = infer_means(field, coupling=0.2, sweep_count=12, tile_size=16)
    padded = np.pad(means, 1)
    neighbors = (
        padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    )
    np.testing.assert_allclose(means, np.tanh(field + 0.2 * neighbors), atol=1e-4)


def test_progress_increases_to_one(image):
    fractions = []
    binarize_page(image, tile_size=128, on_progress=fractions.append)
    assert len(fractions) >= 6
    assert fractions[0] > 0 and fractions[-1] == 1
    assert np.all(np.diff(fractions) > 0)


def test_memory_per_pixel_allows_40_megapixels_in_one_gigabyte():
    image = np.pad(generate_page("stains", 0).image, ((0, 1400), (0, 1200)), "wrap")
    tracemalloc.start()
    try:
        binarize_page(image, tile_size=256)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    # 20 bytes a pixel leave 200 MB for an RGB input and the interpreter.
    assert peak_bytes < 20 * image.size
