"""The shipped weights on generated pages, in fonts that training did not use."""

import numpy as np
import pytest

from benchmarks.documents_pages import KINDS, generate_page
from meanfield_mrf import compute_f_measure
from mrf_documents import binarize_page

MIN_F_MEASURES = {"solid area": 97, "light on dark": 97, "blank and grainy": 100}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("kind", KINDS)
def test_page_reaches_its_f_measure(kind, seed):
    page = generate_page(kind, seed)
    black = binarize_page(page.image).image == 0
    assert compute_f_measure(black, page.truth) >= MIN_F_MEASURES.get(kind, 88)


def test_light_type_survives_on_a_dark_page():
    page = generate_page("light on dark", 2)
    white = binarize_page(page.image).image == 255
    assert compute_f_measure(white, ~page.truth) >= 88


def test_dark_surround_is_white():
    page = generate_page("faded ink", 0)
    black = binarize_page(np.pad(page.image, 150, constant_values=20)).image == 0
    assert compute_f_measure(black, np.pad(page.truth, 150)) >= 88


@pytest.mark.parametrize("side", [1000, 1800])  # the receptive field is in between
def test_large_solid_area_is_filled(side):
    truth = np.pad(np.ones((side, side), bool), 100)
    black = binarize_page(np.where(truth, 25, 230)).image == 0
    assert compute_f_measure(black, truth) >= 99.5


def test_f_measure_is_the_harmonic_mean_of_precision_and_recall():
    black, truth = np.array([[1, 1, 0, 0, 0], [1, 0, 1, 1, 0]], bool)
    assert compute_f_measure(black, truth) == pytest.approx(100 * 2 / (2 + 3))
