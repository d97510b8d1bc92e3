"""Markov random fields, Gibbs sampling and mean field, for noisy binary images.

Images are 2-D arrays of spins: +1 is ink and -1 is paper. Given a noisy image y, the
hidden image x has the energy

    E(x) = -J sum_<ij> x_i x_j - h sum_i x_i y_i

on the four-neighbour grid with a free boundary, and p(x | y) = exp(-E(x)) / Z.

The file has two kinds of function. A kernel, between region markers, is a listing of
the book: it reads like its equation and trusts its arguments. A public function, named
in `__all__`, validates its arguments, leaves them unchanged, and picks a kernel or a
faster form that the tests compare with it.

The sections, in order of dependency:

    Validation, results and the convergence loop
    Chapter 1   energy and noise
    The block sweep, which chapters 2 and 3 share
    Chapter 2   Gibbs sampling, ICM and annealing
    Chapter 3   mean field
    Chapter 4   the transfer matrix and the minimum cut
    Chapter 5   belief propagation
    Chapter 2   effective sample size and Swendsen-Wang
    Chapter 6   pseudo-likelihood and exact EM
    Chapters 6 and 7   the colour-major layout, the learned prior, and restore
    Chapter 8   thresholds and conditional random fields
    Chapter 9   factor graphs, Potts and Gaussian fields, and the dense CRF
    Chapter 10  diffusion
"""

import math
import numbers
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import count, islice, product, repeat
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, DTypeLike, NDArray

__all__ = [
    "CLIQUE_SHAPES",
    "RESTORE_MAX_PIXELS",
    "Estimate",
    "LabelEstimate",
    "Posterior",
    "Restoration",
    "accuracy",
    "add_noise",
    "anneal",
    "belief_propagation",
    "clique_potential",
    "compute_autocorrelation",
    "denoise",
    "energy",
    "estimate_effective_sample_size",
    "exact",
    "free_energy",
    "gibbs_probability",
    "gibbs_sample",
    "icm",
    "local_field",
    "mean_field_pixel",
    "mean_field_sweep",
    "median_baseline",
    "min_cut",
    "neighbor_sum",
    "neighbors",
    "psnr",
    "refine_labels",
    "restore",
    "run_mean_field",
    "sample_diffusion",
    "sample_swendsen_wang",
    "smooth_labels",
    "to_binary",
    "to_spins",
]


type Array = NDArray[np.float64]
type Float32Array = NDArray[np.float32]
type Int8Array = NDArray[np.int8]
type IndexArray = NDArray[np.intp]
type Site = tuple[int, int]
type Seed = int | np.random.Generator

# --------------------------------------------------------------------------------------
# Validation, results and the convergence loop
# --------------------------------------------------------------------------------------

type _Tile = tuple[slice, slice]

STRIP_PIXELS = 2**16  # temporaries of this size stay in the cache
MAX_COUPLING = 1e100  # sums of couplings must not overflow


def _split_chunks(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]


def _split_rows(shape: tuple[int, ...]) -> list[slice]:
    """Return row slices of about STRIP_PIXELS pixels that cover an image."""
    return _split_chunks(shape[0], max(1, STRIP_PIXELS // shape[1]))


def _split_tiles(height: int, width: int, pixel_count: int) -> list[_Tile]:
    """Cover the image with near-square tiles of at most about `pixel_count` pixels."""

    def split_axis(size: int, max_length: int) -> list[slice]:
        count = -(-size // max_length)
        return [slice(k * size // count, (k + 1) * size // count) for k in range(count)]

    rows = split_axis(height, max(math.isqrt(pixel_count), pixel_count // width))
    return list(product(rows, split_axis(width, pixel_count // rows[0].stop)))


def _validate_real_array(values: ArrayLike, name: str) -> NDArray[Any]:
    # np.asarray would drop the mask or the palette without an error.
    is_subclass = isinstance(values, np.ndarray) and type(values) is not np.ndarray
    if is_subclass and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked elements: replace them with .filled()")
    if getattr(values, "mode", None) in ("P", "PA"):
        raise ValueError(f'{name} holds palette indices: pass {name}.convert("L")')
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, got dtype {array.dtype}")
    if array.dtype.kind == "f" and np.count_nonzero(np.isfinite(array)) < array.size:
        raise ValueError(f"{name} must be finite, but it holds NaN or infinity")
    return array


def _validate_grid(values: ArrayLike, name: str) -> NDArray[Any]:
    array = _validate_real_array(values, name)
    if array.ndim != 2 or array.size == 0:
        advice = ""
        if array.ndim == 3 and array.shape[2] in (2, 3, 4):
            advice = ": convert a colour image to grey, or pass one channel"
        elif array.ndim > 2:
            advice = ": pass one slice of a stack or volume at a time"
        raise ValueError(
            f"{name} must be a non-empty 2-D array, got shape {array.shape}{advice}"
        )
    return array


def _validate_spins(values: ArrayLike, name: str, dtype: DTypeLike = float) -> Any:
    """Return `values` as `dtype`, without a copy if it has that dtype already."""
    array = _validate_grid(values, name)
    strips = (array[rows] for rows in _split_rows(array.shape))
    if array.dtype.kind == "b" or any(np.count_nonzero(abs(s) != 1) for s in strips):
        raise ValueError(
            f"{name} must hold only -1 and +1: convert an image with to_spins(), "
            "or means with to_binary()"
        )
    return array.astype(dtype, copy=False)


def _validate_means(values: ArrayLike, name: str) -> Array:
    array = _validate_grid(values, name)
    if array.dtype.kind in "bu" or array.min() < -1 or array.max() > 1:
        raise ValueError(
            f"{name} must hold signed values in [-1, 1]: convert an image with "
            "to_spins()"
        )
    return array.astype(float, copy=False)


def _validate_same_shape(first: NDArray[Any], second: NDArray[Any], names: str) -> None:
    if first.shape != second.shape:
        raise ValueError(
            f"{names} must have the same shape, got {first.shape} and {second.shape}"
        )


def _validate_number(value: Any, name: str) -> float:
    """Return a Python float: a narrow or unsigned NumPy scalar would wrap around."""
    number = value[()] if isinstance(value, np.ndarray) else value
    if not isinstance(number, numbers.Real | np.bool_) or not math.isfinite(number):
        raise ValueError(f"{name} must be one finite number, got {value!r}")
    return float(number)


def _validate_count(value: int, name: str, minimum: int = 1) -> int:
    if not isinstance(value, int | np.integer) or value < minimum:
        raise ValueError(f"{name} must be an integer >= {minimum}, got {value!r}")
    return int(value)


def _validate_chain_length(sweeps: int, burn_in: int) -> tuple[int, int]:
    sweeps = _validate_count(sweeps, "sweeps")
    burn_in = _validate_count(burn_in, "burn_in", minimum=0)
    if sweeps <= burn_in:
        raise ValueError(f"sweeps must exceed burn_in, got {sweeps} and {burn_in}")
    return sweeps, burn_in


def _validate_temperature(T: float) -> float:
    if (temperature := _validate_number(T, "T")) <= 0:
        raise ValueError(f"T must be positive, got {T}")
    return max(temperature, 1e-200)  # keeps a / T finite


def _validate_tolerance(tol: float) -> float:
    if not isinstance(tol, numbers.Real) or not tol >= 0:
        raise ValueError(f"tol must be zero or positive, got {tol!r}")
    return float(tol)


def _validate_model(y: ArrayLike, J: float, h: ArrayLike) -> tuple[Array, float, Array]:
    """Return y, J and h as floats. h is 0-D or has the shape of y."""
    y, J = _validate_spins(y, "y"), _validate_number(J, "J")
    if abs(J) > MAX_COUPLING:
        raise ValueError(f"J must have a magnitude of at most {MAX_COUPLING}, got {J}")
    h = _validate_real_array(h, "h").astype(float, copy=False)
    if h.ndim:
        _validate_same_shape(h, y, "h and y")
    return y, J, h


@dataclass(frozen=True, eq=False)
class Estimate:
    """The result of a solver.

    Attributes
    ----------
    image : ndarray
        The restored spins.
    means : ndarray
        One value in [-1, 1] per pixel. It equals `image` for a solver that returns a
        single state.
    sweeps : int
        The number of sweeps that were run.
    converged : bool
        False if the solver stopped at `max_sweeps`.
    history : ndarray or None
        With ``record=True``, the state at sweep 0, 1, 2, ...: eight bytes a pixel
        for each sweep.
    energies, free_energies : ndarray or None
        With ``record=True``, the mean energy and the free energy of each state.
        Belief propagation gives only Bethe's free energy.
    """

    image: Array
    means: Array
    sweeps: int = 0
    converged: bool = True
    history: Array | None = None
    energies: Array | None = None
    free_energies: Array | None = None


class _History:
    """Copies of successive states in one buffer, so that stacking needs no copy."""

    def __init__(self, enabled: bool) -> None:
        self.enabled, self.buffer = enabled, bytearray()

    def append(self, state: Array) -> None:
        if self.enabled:
            self.buffer += state.tobytes()

    def stack(self, shape: tuple[int, ...]) -> Array:
        return np.frombuffer(self.buffer).reshape(-1, *shape)


def _run_until_converged(
    changes: Iterator[float], tol: float, max_sweeps: int
) -> tuple[int, bool]:
    """Advance a solver that yields each sweep's largest change, until one is < `tol`.

    Return the sweep count and whether the solver converged.
    """
    for sweep in range(1, max_sweeps + 1):
        if next(changes) < tol:
            return sweep, True
    message = f"not converged after {max_sweeps} sweeps: raise max_sweeps"
    # The prefix must be shorter than the file name to match it.
    warnings.warn(message, RuntimeWarning, skip_file_prefixes=(__file__[:-1],))
    return max_sweeps, False


# --------------------------------------------------------------------------------------
# Chapter 1. Markov random fields
# --------------------------------------------------------------------------------------


# region: spins
def convert_to_spins(is_ink: NDArray[np.bool_]) -> Array:
    """+1 for ink and -1 for paper."""
    return np.where(is_ink, 1.0, -1.0)


# endregion


# region: neighbors
FOUR_OFFSETS = [(-1, 0), (0, -1), (0, 1), (1, 0)]
EIGHT_OFFSETS = [*FOUR_OFFSETS, (-1, -1), (-1, 1), (1, -1), (1, 1)]


def list_neighbors(
    shape: tuple[int, ...], site: Site, offsets: list[Site] = FOUR_OFFSETS
) -> list[Site]:
    """N(i): the sites next to `site`. At the border there are fewer."""
    candidates = [(site[0] + down, site[1] + right) for down, right in offsets]
    return [(r, c) for r, c in candidates if 0 <= r < shape[0] and 0 <= c < shape[1]]


# endregion


# region: clique_potential
def compute_clique_potential(spins: Array, weight: float) -> float:
    """V_c = -weight * (product of the clique's spins)."""
    return float(-weight * spins.prod())


# endregion


# region: energy
def compute_energy(x: Array, y: Array, J: float, h: float | Array) -> float:
    """E(x) = -J sum_<ij> x_i x_j - h sum_i x_i y_i."""
    vertical = (x[:-1, :] * x[1:, :]).sum()
    horizontal = (x[:, :-1] * x[:, 1:]).sum()
    return float(-J * (vertical + horizontal) - (h * x * y).sum())


# endregion


# region: gibbs_probability
def compute_gibbs_probabilities(energies: Array, T: float) -> Array:
    """exp(-E / T) / Z for each of a complete list of energies."""
    # Subtracting the minimum changes no ratio, and exp cannot overflow.
    weights: Array = np.exp((energies.min() - energies) / T)
    weights /= weights.sum()
    return weights


# endregion


# region: add_noise
def flip_pixels(x: Array, rate: float, rng: np.random.Generator) -> Array:
    """Flip each pixel with probability `rate`, independently of the others."""
    return np.where(rng.random(x.shape) < rate, -x, x)


# endregion


def _find_high_level(image: ArrayLike) -> NDArray[np.bool_]:
    """Return the mask of the higher level. A flat image is high if it is positive."""
    pixels = _validate_grid(image, "image")
    low, high = pixels.min(), pixels.max()
    if low == high:
        return pixels > 0
    is_high: NDArray[np.bool_] = pixels == high
    if np.count_nonzero(is_high) + np.count_nonzero(pixels == low) < pixels.size:
        raise ValueError("image has more than two levels: threshold it first")
    return is_high


def to_spins(image: ArrayLike, ink: str = "high") -> Array:
    """Convert a two-level image to spins.

    Parameters
    ----------
    image : array_like
        A 2-D array with at most two distinct values. A flat image counts as the higher
        level if its value is positive.
    ink : {"high", "low"}
        The level that becomes +1. Use "low" for dark ink on paper.

    Returns
    -------
    ndarray
        +1 for ink and -1 for paper.

    Notes
    -----
    Derived in :ref:`sec-spins`.
    """
    if ink not in ("high", "low"):
        raise ValueError(f'ink must be "high" or "low", got {ink!r}')
    return convert_to_spins(_find_high_level(image) == (ink == "high"))


def to_binary(mu: ArrayLike) -> Array:
    """Return the likelier spin of each pixel.

    Parameters
    ----------
    mu : array_like
        A 2-D array of means in [-1, 1].

    Returns
    -------
    ndarray
        The sign of each mean. A mean of exactly 0 counts as ink.

    Notes
    -----
    Derived in :ref:`sec-losses`.
    """
    return convert_to_spins(_validate_means(mu, "mu") >= 0)


def _validate_site(shape: tuple[int, ...], site: Site) -> Site:
    is_pair = len(shape) == len(site) == 2
    if not is_pair or not all(
        0 <= k < n and k % 1 == 0 for k, n in zip(site, shape, strict=True)
    ):
        raise ValueError(f"site {site} is not on a 2-D grid of shape {shape}")
    return int(site[0]), int(site[1])


def neighbors(shape: tuple[int, ...], site: Site, connectivity: int = 4) -> list[Site]:
    """List the neighbours of one site.

    Parameters
    ----------
    shape : tuple of int
        The rows and columns of the grid.
    site : tuple of int
        The row and column.
    connectivity : {4, 8}
        With 8, diagonal neighbours count too.

    Returns
    -------
    list of tuple of int
        The (row, column) of each neighbour inside the grid.

    Notes
    -----
    Derived in :ref:`sec-neighbors`.
    """
    if connectivity not in (4, 8):
        raise ValueError(f"connectivity must be 4 or 8, got {connectivity!r}")
    offsets = EIGHT_OFFSETS if connectivity == 8 else FOUR_OFFSETS
    return list_neighbors(shape, _validate_site(shape, site), offsets)


def clique_potential(spins: ArrayLike, weight: float) -> float:
    """Compute one clique's term of the energy.

    Parameters
    ----------
    spins : array_like
        The spins of the clique's sites.
    weight : float
        A positive weight favours a product of +1.

    Returns
    -------
    float
        ``-weight`` times the product of the spins.

    Notes
    -----
    Derived in :ref:`sec-energy`.
    """
    row = _validate_spins(np.reshape(spins, (1, -1)), "spins")
    return compute_clique_potential(row, _validate_number(weight, "weight"))


def _compute_energy_in_strips(state: Array, y: Array, J: float, h: Array) -> float:
    """`compute_energy` without temporaries of the image's size."""
    _validate_same_shape(state, y, "the state and y")
    total = 0.0
    for rows in _split_rows(y.shape):
        total += compute_energy(state[rows], y[rows], J, h[rows] if h.ndim else h)
        if rows.start:
            total -= J * float(state[rows.start - 1] @ state[rows.start])
    return total


def energy(x: ArrayLike, y: ArrayLike, J: float, h: ArrayLike) -> float:
    """Compute the energy of a candidate image.

    Parameters
    ----------
    x : array_like
        The candidate spins, of the shape of `y`.
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    J : float
        The coupling between neighbours.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.

    Returns
    -------
    float
        ``-J sum_<ij> x_i x_j - h sum_i x_i y_i``.

    Notes
    -----
    Derived in :ref:`sec-energy`.
    """
    return _compute_energy_in_strips(_validate_spins(x, "x"), *_validate_model(y, J, h))


def gibbs_probability(energies: ArrayLike, T: float = 1.0) -> Array:
    """Convert a complete list of energies to probabilities.

    Parameters
    ----------
    energies : array_like
        The energy of every state.
    T : float
        The temperature, which is positive.

    Returns
    -------
    ndarray
        ``exp(-E / T) / Z`` for each state.

    Notes
    -----
    Derived in :ref:`sec-gibbs-distribution`.
    """
    energies = _validate_real_array(energies, "energies").astype(float, copy=False)
    if energies.size == 0:
        raise ValueError("energies must hold one or more numbers, got none")
    return compute_gibbs_probabilities(energies, _validate_temperature(T))


def add_noise(x: ArrayLike, rate: float, rng: Seed) -> Array:
    """Flip each pixel at random, independently of the others.

    Parameters
    ----------
    x : array_like
        The clean spins.
    rate : float
        The probability of a flip, in [0, 1].
    rng : int or numpy.random.Generator
        A seed, or the generator to draw from.

    Returns
    -------
    ndarray
        The noisy spins.

    Notes
    -----
    Derived in :ref:`sec-bayes`.
    """
    x, generator = _validate_spins(x, "x"), np.random.default_rng(rng)
    if not 0 <= _validate_number(rate, "rate") <= 1:
        raise ValueError(f"rate must be in [0, 1] (0.18 for 18%), got {rate}")
    noisy = np.empty(x.shape)
    for rows in _split_rows(x.shape):
        noisy[rows] = flip_pixels(x[rows], rate, generator)
    return noisy


# --------------------------------------------------------------------------------------
# The block sweep: the fast form of the pixel loops of chapters 2 and 3
# --------------------------------------------------------------------------------------

ORDERS = "raster", "checkerboard", "synchronous"
RASTER_STRIP_ROWS = 1024  # a longer diagonal would overflow the cache
MAX_CACHED_DIAGONALS = 20_000  # bounds the memory of the views of a very thin image


def _generate_blocks(shape: tuple[int, ...], width: int, order: str) -> Iterator[slice]:
    """Yield each group of sites that a sweep updates together.

    Site (r, c) has the index r * width + c. `width` is odd, so the parity of an index
    is its checkerboard colour.
    """
    rows, columns = shape
    if order == "raster":
        # On an anti-diagonal r + c = d the sites above and to the left are already
        # updated and the others are not, exactly as in a row-by-row loop.
        step = width - 1
        for top in range(0, rows, RASTER_STRIP_ROWS):
            bottom = min(top + RASTER_STRIP_ROWS, rows)
            for d in range(top, bottom + columns - 1):
                first, last = max(top, d - columns + 1), min(bottom, d + 1)
                yield slice(d + first * step, d + last * step, step)
    elif order == "checkerboard":
        for colour, start in product((0, 1), range(0, rows * width, STRIP_PIXELS)):
            yield slice(start + colour, min(start + STRIP_PIXELS, rows * width), 2)
    else:
        yield slice(0, rows * width)


# A rule overwrites a block's state, given (local field, state).
type Rule = Callable[[Array, Array], object]


class _BlockSweep:
    """A state in a padded, flat array, and the views that sweep it in place."""

    def __init__(self, start: Array, y: Array, J: float, h: Array, order: str) -> None:
        _validate_same_shape(start, y, "the state and y")
        if order not in ORDERS:
            raise ValueError(f"order must be one of {ORDERS}, got {order!r}")
        self.shape, self.order = y.shape, order
        self.J = np.array(J)  # a ufunc takes an array faster than a Python float
        # Zero padding implements the free boundary.
        rows, columns = y.shape
        width = (columns + 1) | 1
        if width % 16 == 1:
            width += 2  # else a diagonal's sites would compete for few cache sets
        self.width = width
        padded, bias = np.zeros((rows + 2, width)), np.zeros((rows, width))
        self.state, self.padding = padded[1:-1, :columns], padded[1:-1, columns:]
        self.state[:] = start
        np.multiply(h, y, out=bias[:, :columns])
        self.noise = np.zeros(bias.size)  # subtracted from the field by Gibbs sweeps
        offsets = 0, 2 * width, width - 1, width + 1, width
        shifted = (padded.ravel()[offset:] for offset in offsets)
        self.arrays = *shifted, bias.ravel(), self.noise
        is_cached = order != "raster" or rows + columns < MAX_CACHED_DIAGONALS
        self.views = list(self._generate_views()) if is_cached else []

    def _generate_views(self) -> Iterator[tuple[Array, ...]]:
        above, below, left, right, state, bias, noise = self.arrays
        for k in _generate_blocks(self.shape, self.width, self.order):
            yield above[k], below[k], left[k], right[k], state[k], bias[k], noise[k]

    def list_visit_order(self) -> IndexArray:
        """Return the index of every site, in the order of a sweep."""
        blocks = _generate_blocks(self.shape, self.width, self.order)
        ranges = [np.arange(k.start, k.stop, k.step) for k in blocks]
        indices: IndexArray = np.concatenate(ranges)
        if self.order != "raster":  # these blocks include the padding
            is_site = np.arange(self.width) < self.shape[1]
            indices = indices[np.tile(is_site, self.shape[0])[indices]]
        return indices

    def apply(self, rule: Rule, has_noise: bool = False) -> None:
        views = self.views or self._generate_views()
        # Except in raster order, the blocks of a colour also overwrite the padding.
        per_colour = 0 if self.order == "raster" else max(1, len(self.views) // 2)
        for k, (above, below, left, right, state, bias, noise) in enumerate(views, 1):
            a = above + below
            a += left
            a += right
            a *= self.J
            a += bias
            if has_noise:
                a -= noise
            rule(a, state)
            if per_colour and k % per_colour == 0:
                self.padding.fill(0)

    def generate_changes(self, rule: Rule, history: _History) -> Iterator[float]:
        """Sweep without end, and yield each sweep's largest change."""
        history.append(self.state)
        flat_state = self.arrays[4][: self.noise.size]
        change = np.empty(flat_state.shape)
        while True:
            change[:] = flat_state
            self.apply(rule)
            history.append(self.state)
            change -= flat_state
            yield np.abs(change, out=change).max()


def _pack_estimate(
    means: Array,
    sweeps: int,
    converged: bool,
    history: _History,
    model: tuple[Array, float, Array],
) -> Estimate:
    """Build the result. Its free energies assume recorded states of zero entropy."""
    result = Estimate(convert_to_spins(means >= 0), means.copy(), sweeps, converged)
    if not history.enabled:
        return result
    states = history.stack(means.shape)
    energies = np.array([_compute_energy_in_strips(s, *model) for s in states])
    return replace(
        result, history=states, energies=energies, free_energies=energies.copy()
    )


# --------------------------------------------------------------------------------------
# Chapter 2. Gibbs sampling and simulated annealing
# --------------------------------------------------------------------------------------


# region: local_field
def compute_local_field(x: Array, y: Array, i: Site, J: float, h: float) -> float:
    """a_i = J sum_{j in N(i)} x_j + h y_i."""
    return float(J * sum(x[j] for j in list_neighbors(x.shape, i)) + h * y[i])


# endregion


# region: gibbs_sweep
def sweep_gibbs(
    x: Array, y: Array, J: float, h: float, T: float, rng: np.random.Generator
) -> Array:
    """Redraw each site in turn: x_i = +1 with probability (1 + tanh(a_i / T)) / 2."""
    x = x.copy()
    for row in range(x.shape[0]):
        for column in range(x.shape[1]):
            a = compute_local_field(x, y, (row, column), J, h)
            x[row, column] = +1 if rng.random() < (1 + np.tanh(a / T)) / 2 else -1
    return x


# endregion


# region: gibbs_average
def average_gibbs_samples(
    y: Array, J: float, h: float, sweeps: int, burn_in: int, rng: np.random.Generator
) -> Array:
    """Estimate <x_i> by the mean of the states that follow the burn-in."""
    x, total = y, np.zeros(y.shape)
    for _ in range(burn_in):
        x = sweep_gibbs(x, y, J, h, 1.0, rng)
    for _ in range(sweeps - burn_in):
        x = sweep_gibbs(x, y, J, h, 1.0, rng)
        total += x
    return total / (sweeps - burn_in)


# endregion


# region: neighbor_sum
def sum_neighbors(x: Array) -> Array:
    """sum_{j in N(i)} x_j, for all sites at once."""
    padded = np.pad(x, 1)  # zero padding implements the free boundary
    return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]


# endregion


# region: gibbs_checkerboard
def sweep_gibbs_checkerboard(
    x: Array, y: Array, J: float, h: float, T: float, rng: np.random.Generator
) -> Array:
    """Redraw all the even sites at once, then all the odd ones."""
    x, (rows, columns) = x.copy(), np.indices(x.shape)
    for parity in 0, 1:
        block = (rows + columns) % 2 == parity
        a = (J * sum_neighbors(x) + h * y)[block]
        x[block] = np.where(rng.random(a.shape) < (1 + np.tanh(a / T)) / 2, +1, -1)
    return x


# endregion


# region: icm
def sweep_icm(x: Array, y: Array, J: float, h: float) -> Array:
    """Set x_i = sign(a_i) at each site in turn. On a tie the site keeps its value."""
    x = x.copy()
    for row in range(x.shape[0]):
        for column in range(x.shape[1]):
            a = compute_local_field(x, y, (row, column), J, h)
            if a != 0:
                x[row, column] = np.sign(a)
    return x


# endregion


# region: anneal
def run_annealing(
    y: Array, J: float, h: float, temperatures: Array, rng: np.random.Generator
) -> Array:
    """One Gibbs sweep at each temperature, from y. The last state is the answer."""
    x = y
    for T in temperatures:
        x = sweep_gibbs(x, y, J, h, T, rng)
    return x


# endregion


def _generate_gibbs_states(
    sweep: _BlockSweep, temperatures: Iterable[float], rng: Seed, history: _History
) -> Iterator[Array]:
    """Yield the state, which the next sweep overwrites, after each temperature."""
    generator, visit_order = np.random.default_rng(rng), sweep.list_visit_order()
    chunks = _split_chunks(len(visit_order), STRIP_PIXELS)
    site_chunks = [visit_order[chunk] for chunk in chunks]
    take_sign = partial(np.copysign, np.array(1.0))
    history.append(sweep.state)
    for T in temperatures:
        # Logistic noise of scale T / 2 is below a with probability (1 + tanh(a/T)) / 2.
        for sites in site_chunks:
            sweep.noise[sites] = generator.logistic(0, T / 2, len(sites))
        sweep.apply(take_sign, has_noise=True)
        history.append(sweep.state)
        yield sweep.state


def _apply_icm_rule(a: Array, state: Array) -> None:
    state[...] = np.where(a == 0, state, np.sign(a))


def local_field(
    s: ArrayLike, y: ArrayLike, site: Site, J: float, h: ArrayLike
) -> float:
    """Compute the local field at one site.

    Parameters
    ----------
    s : array_like
        The current spins or means, of the shape of `y`.
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    site : tuple of int
        The row and column.
    J : float
        The coupling between neighbours.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.

    Returns
    -------
    float
        ``J sum_{j in N(i)} s_j + h y_i``.

    Notes
    -----
    Derived in :ref:`sec-local-field`.
    """
    s, y, h = np.asanyarray(s), np.asanyarray(y), np.asanyarray(h)
    row, column = _validate_site(s.shape, site)
    _validate_same_shape(s, y, "the state and y")
    if h.ndim:
        _validate_same_shape(h, y, "h and y")
    # Only the window around the site is validated, so a loop over sites stays linear.
    top, left = max(row - 1, 0), max(column - 1, 0)
    window = np.s_[top : row + 2, left : column + 2]
    y, J, h = _validate_model(y[window], J, h[window] if h.ndim else h)
    i = row - top, column - left
    state = _validate_means(s[window], "the state")
    return compute_local_field(state, y, i, J, float(h[i] if h.ndim else h))


def neighbor_sum(mu: ArrayLike) -> Array:
    """Sum the four neighbours of every site.

    Parameters
    ----------
    mu : array_like
        A 2-D array of means in [-1, 1].

    Returns
    -------
    ndarray
        The sums. A neighbour outside the grid counts as zero.

    Notes
    -----
    Derived in :ref:`sec-sweep`.
    """
    return sum_neighbors(_validate_means(mu, "mu"))


def gibbs_sample(
    y: ArrayLike,
    J: float,
    h: ArrayLike,
    *,
    sweeps: int,
    burn_in: int,
    rng: Seed,
    T: float = 1.0,
    order: str = "raster",
    record: bool = False,
) -> Estimate:
    """Estimate the posterior means by Gibbs sampling from `y`.

    Parameters
    ----------
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    J : float
        The coupling between neighbours.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.
    sweeps : int
        The number of sweeps, burn-in included.
    burn_in : int
        The number of initial sweeps that the average leaves out.
    rng : int or numpy.random.Generator
        A seed, or the generator to draw from.
    T : float
        The temperature. The posterior has ``T = 1``.
    order : {"raster", "checkerboard", "synchronous"}
        The order of the updates. "checkerboard" is the fastest. "synchronous" updates
        neighbours together, which voids the method's guarantees.
    record : bool
        Keep the state and the free energy of every sweep.

    Returns
    -------
    Estimate
        `means` is the average of the samples, and `image` is its sign.

    Notes
    -----
    Derived in :ref:`sec-gibbs-sampling`.

    References
    ----------
    S. Geman and D. Geman (1984), IEEE Transactions on Pattern Analysis and Machine
    Intelligence 6, 721-741.
    """
    model, history = _validate_model(y, J, h), _History(record)
    sweeps, burn_in = _validate_chain_length(sweeps, burn_in)
    sweep = _BlockSweep(model[0], *model, order)
    temperatures = repeat(_validate_temperature(T), sweeps)
    states = _generate_gibbs_states(sweep, temperatures, rng, history)
    means = np.zeros(sweep.state.shape)
    for state in islice(states, burn_in, None):
        means += state
    means /= sweeps - burn_in
    return _pack_estimate(means, sweeps, True, history, model)


def anneal(
    y: ArrayLike,
    J: float,
    h: ArrayLike,
    *,
    temperatures: Iterable[float],
    rng: Seed,
    order: str = "raster",
    record: bool = False,
) -> Estimate:
    """Search for an image of low energy by simulated annealing from `y`.

    Parameters
    ----------
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    J : float
        The coupling between neighbours.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.
    temperatures : iterable of float
        One positive temperature for each Gibbs sweep.
    rng : int or numpy.random.Generator
        A seed, or the generator to draw from.
    order : {"raster", "checkerboard", "synchronous"}
        The order of the updates. "checkerboard" is the fastest. "synchronous" updates
        neighbours together, which voids the method's guarantees.
    record : bool
        Keep the state and the free energy of every sweep.

    Returns
    -------
    Estimate
        `image` is the last state.

    Notes
    -----
    Derived in :ref:`sec-annealing`.
    """
    model, history = _validate_model(y, J, h), _History(record)
    if not np.iterable(temperatures):
        raise ValueError(
            f"temperatures must be a list with one value a sweep, got {temperatures!r}"
        )
    schedule = [_validate_temperature(T) for T in temperatures]
    sweeps = _validate_count(len(schedule), "the number of temperatures")
    sweep = _BlockSweep(model[0], *model, order)
    *_, state = _generate_gibbs_states(sweep, schedule, rng, history)
    return _pack_estimate(state, sweeps, True, history, model)


def icm(
    y: ArrayLike,
    J: float,
    h: ArrayLike,
    *,
    order: str = "raster",
    max_sweeps: int = 1000,
    record: bool = False,
) -> Estimate:
    """Descend from `y` to a local minimum, by iterated conditional modes.

    Parameters
    ----------
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    J : float
        The coupling between neighbours.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.
    order : {"raster", "checkerboard", "synchronous"}
        The order of the updates. "checkerboard" is the fastest. "synchronous" updates
        neighbours together, which voids the method's guarantees.
    max_sweeps : int
        Stop after this many sweeps, with a `RuntimeWarning`.
    record : bool
        Keep the state and the free energy of every sweep.

    Returns
    -------
    Estimate
        `image` is the first state in which no single flip lowers the energy.

    Notes
    -----
    Derived in :ref:`sec-icm`.

    References
    ----------
    J. Besag (1986), Journal of the Royal Statistical Society B 48, 259-302.
    """
    model, history = _validate_model(y, J, h), _History(record)
    max_sweeps = _validate_count(max_sweeps, "max_sweeps")
    sweep = _BlockSweep(model[0], *model, order)
    changes = sweep.generate_changes(_apply_icm_rule, history)
    sweeps, converged = _run_until_converged(changes, 1, max_sweeps)  # a flip is 2
    return _pack_estimate(sweep.state, sweeps, converged, history, model)


# --------------------------------------------------------------------------------------
# Chapter 3. Mean-field Boltzmann machines
# --------------------------------------------------------------------------------------


# region: free_energy
def compute_entropy(mu: Array) -> float:
    """H = -sum_i sum_{x_i} q_i(x_i) ln q_i(x_i)."""
    q = np.stack([(1 + mu) / 2, (1 - mu) / 2])
    q = q[q > 0]  # 0 ln 0 = 0
    return float(-(q * np.log(q)).sum())


def compute_free_energy(mu: Array, y: Array, J: float, h: float) -> float:
    """F = <E> - H for independent pixels with means mu."""
    pair_sum = (mu[:-1, :] * mu[1:, :]).sum() + (mu[:, :-1] * mu[:, 1:]).sum()
    mean_energy = -J * pair_sum - h * (mu * y).sum()
    return float(mean_energy - compute_entropy(mu))


# endregion


# region: mean_field_sweep
def sweep_mean_field(mu: Array, y: Array, J: float, h: float) -> Array:
    """Set mu_i = tanh(J sum_{j in N(i)} mu_j + h y_i) at each site, row by row."""
    mu, y = np.pad(mu, 1), np.pad(y, 1)  # copies, with a border of zeros
    for r in range(1, mu.shape[0] - 1):
        for c in range(1, mu.shape[1] - 1):
            neighbor_sum = mu[r - 1, c] + mu[r + 1, c] + mu[r, c - 1] + mu[r, c + 1]
            mu[r, c] = np.tanh(J * neighbor_sum + h * y[r, c])
    return mu[1:-1, 1:-1]


# endregion


# region: run_mean_field
def run_mean_field(y: Array, J: float, h: float, tol: float = 1e-2) -> Array:
    """Sweep from mu = y until no mean changes by `tol`, and return the means.

    Derived in :ref:`sec-mean-field-code`.
    """
    mu, change = np.array(y, dtype=float), np.inf
    while change >= tol:
        previous, mu = mu, sweep_mean_field(mu, y, J, h)
        change = np.abs(mu - previous).max()
    return mu


# endregion


# region: mean_field_checkerboard
def sweep_mean_field_checkerboard(mu: Array, y: Array, J: float, h: float) -> Array:
    """Update all the even sites at once, then all the odd ones."""
    rows, columns = np.indices(mu.shape)
    for parity in 0, 1:
        updated = np.tanh(J * sum_neighbors(mu) + h * y)
        mu = np.where((rows + columns) % 2 == parity, updated, mu)
    return mu


# endregion


# region: median
def take_majority_vote(y: NDArray[Any]) -> Array:
    """The 3x3 median of spins: the sign of the sum of nine."""
    padded = np.pad(y, 1, mode="edge")
    columns = padded[:-2] + padded[1:-1] + padded[2:]
    votes = columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:]
    spins: Array = np.where(votes > 0, 1.0, -1.0)
    return spins


# endregion


# region: metrics
def compute_accuracy(estimate: Array, clean: Array) -> float:
    return float(np.count_nonzero(estimate == clean) / clean.size)


def compute_psnr(accuracy: float) -> float:
    """10 log10(peak^2 / MSE). The peak is 2, and each wrong pixel is off by 2."""
    mean_squared_error = 2**2 * (1 - accuracy)
    return float(10 * np.log10(2**2 / mean_squared_error))


# endregion


MAX_DEFAULT_RASTER_PIXELS = 2**18  # 512x512


def _compute_entropy_in_strips(mu: Array) -> float:
    return sum(compute_entropy(mu[rows]) for rows in _split_rows(mu.shape))


def free_energy(mu: ArrayLike, y: ArrayLike, J: float, h: ArrayLike) -> float:
    """Compute the variational free energy of independent pixels.

    Parameters
    ----------
    mu : array_like
        A 2-D array of means in [-1, 1].
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    J : float
        The coupling between neighbours.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.

    Returns
    -------
    float
        The mean energy minus the entropy. It is never below ``-ln Z``.

    Notes
    -----
    Derived in :ref:`sec-free-energy`.
    """
    mu = _validate_means(mu, "mu")
    mean_energy = _compute_energy_in_strips(mu, *_validate_model(y, J, h))
    return mean_energy - _compute_entropy_in_strips(mu)


def mean_field_pixel(
    mu: ArrayLike, y: ArrayLike, site: Site, J: float, h: ArrayLike
) -> float:
    """Compute the mean-field update of one site.

    Parameters
    ----------
    mu : array_like
        A 2-D array of means in [-1, 1].
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    site : tuple of int
        The row and column.
    J : float
        The coupling between neighbours.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.

    Returns
    -------
    float
        The mean at `site` that minimises the free energy, the other means being fixed.

    Notes
    -----
    Derived in :ref:`sec-tanh`.
    """
    return math.tanh(local_field(mu, y, site, J, h))


def mean_field_sweep(
    mu: ArrayLike, y: ArrayLike, J: float, h: ArrayLike, order: str = "raster"
) -> Array:
    """Apply the mean-field update once to every site.

    Parameters
    ----------
    mu : array_like
        A 2-D array of means in [-1, 1].
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    J : float
        The coupling between neighbours.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.
    order : {"raster", "checkerboard", "synchronous"}
        The order of the updates. "checkerboard" is the fastest. "synchronous" updates
        neighbours together, which voids the method's guarantees.

    Returns
    -------
    ndarray
        The new means.

    Notes
    -----
    Derived in :ref:`sec-mean-field-code`.
    """
    sweep = _BlockSweep(_validate_means(mu, "mu"), *_validate_model(y, J, h), order)
    sweep.apply(np.tanh)
    return sweep.state.copy()


def denoise(
    y: ArrayLike,
    J: float = 1.0,
    h: ArrayLike = 1.1,
    *,
    order: str | None = None,
    tol: float = 1e-2,
    max_sweeps: int = 1000,
    record: bool = False,
    start: ArrayLike | None = None,
) -> Estimate:
    """Restore an image by mean-field sweeps.

    Parameters
    ----------
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    J : float
        The coupling between neighbours.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.
    order : {"raster", "checkerboard", "synchronous"}, optional
        The order of the updates. The default is "raster" up to 2**18 pixels (512x512)
        and "checkerboard", which is much faster, above. Orders can reach different
        fixed points, and "synchronous" can oscillate.
    tol : float
        Stop after a sweep in which every mean changes by less than this.
    max_sweeps : int
        Stop after this many sweeps, with a `RuntimeWarning`.
    record : bool
        Keep the state and the free energy of every sweep.
    start : array_like, optional
        The initial means. The default is `y`.

    Returns
    -------
    Estimate
        `means` is the fixed point, and `image` is its sign.

    Notes
    -----
    Derived in :ref:`sec-tanh`.

    References
    ----------
    C. Peterson and J. R. Anderson (1987), Complex Systems 1, 995-1019.
    """
    model = y, J, h = _validate_model(y, J, h)
    tol, max_sweeps = (
        _validate_tolerance(tol),
        _validate_count(max_sweeps, "max_sweeps"),
    )
    if order is None:
        order = "raster" if y.size <= MAX_DEFAULT_RASTER_PIXELS else "checkerboard"
    is_basic = order == "checkerboard" and start is None and not record and not h.ndim
    if is_basic and _can_use_fast_sweep(y.shape, J, float(h), tol):
        return _run_fast_mean_field(y.astype(np.int8), J, float(h), tol, max_sweeps)
    mu, history = (
        y if start is None else _validate_means(start, "start"),
        _History(record),
    )
    sweep = _BlockSweep(mu, *model, order)
    changes = sweep.generate_changes(np.tanh, history)
    sweeps, converged = _run_until_converged(changes, tol, max_sweeps)
    result = _pack_estimate(sweep.state, sweeps, converged, history, model)
    if result.history is None or result.energies is None:
        return result
    entropies = [_compute_entropy_in_strips(state) for state in result.history]
    return replace(result, free_energies=result.energies - entropies)


def median_baseline(y: ArrayLike) -> Array:
    """Apply the 3x3 median filter to spins.

    Parameters
    ----------
    y : array_like
        The observed spins: a 2-D array of -1 and +1.

    Returns
    -------
    ndarray
        The majority of each window. At the border the nearest pixels are repeated.

    Notes
    -----
    Derived in :ref:`sec-median`.
    """
    return take_majority_vote(_validate_spins(y, "y", np.int8))


def accuracy(estimate: ArrayLike, clean: ArrayLike) -> float:
    """Compute the fraction of pixels that are right.

    Parameters
    ----------
    estimate, clean : array_like
        Spins of the same shape.

    Returns
    -------
    float
        A value in [0, 1].

    Notes
    -----
    Derived in :ref:`sec-median`.
    """
    estimate, clean = (
        _validate_spins(estimate, "estimate"),
        _validate_spins(clean, "clean"),
    )
    _validate_same_shape(estimate, clean, "estimate and clean")
    return compute_accuracy(estimate, clean)


def psnr(estimate: ArrayLike, clean: ArrayLike) -> float:
    """Compute the peak signal-to-noise ratio, with a peak of 2.

    Parameters
    ----------
    estimate, clean : array_like
        Spins of the same shape.

    Returns
    -------
    float
        Decibels, or infinity if the images are equal.

    Notes
    -----
    Derived in :ref:`sec-median`.
    """
    fraction = accuracy(estimate, clean)
    return math.inf if fraction == 1 else compute_psnr(fraction)


# --------------------------------------------------------------------------------------
# Chapter 4. Exact answers
# --------------------------------------------------------------------------------------


# region: row_states
def list_row_states(width: int) -> Array:
    """Every row of `width` spins. Row k is k in binary, with -1 for 0."""
    bits = np.arange(2**width)[:, None] >> np.arange(width)[::-1] & 1
    return np.where(bits, 1.0, -1.0)


# endregion


# region: transfer_matrix
def run_transfer_matrix(y: Array, J: float, h: float) -> tuple[float, Array]:
    """Z and every mean <x_i>, by summing over one row at a time."""
    s = list_row_states(y.shape[1])
    w = np.exp(J * (s[:, :-1] * s[:, 1:]).sum(axis=1) + h * y @ s.T)  # w[r, state]
    A = np.exp(J * s @ s.T)
    alpha, beta = np.ones(w.shape), np.ones(w.shape)
    for r in range(len(y) - 1):
        alpha[r + 1] = (alpha[r] * w[r]) @ A
    for r in range(len(y) - 1, 0, -1):
        beta[r - 1] = A @ (w[r] * beta[r])
    Z = alpha[-1] @ w[-1]
    row_marginals = alpha * w * beta / Z
    return Z, row_marginals @ s


# endregion


# region: factored_transfer
def multiply_by_transfer_matrix(message: Array, J: float, width: int) -> Array:
    """message @ A, one column at a time and without building A."""
    edge = np.exp(J * np.array([[+1, -1], [-1, +1]]))  # exp(J s_c s'_c)
    for _ in range(width):
        # Sum over the first spin of the table, and append the new one as its last.
        message = (message.reshape(2, -1).T @ edge).ravel()
    return message


# endregion


# region: cut_graph
def build_cut_graph(data: NDArray[Any], vertical: Any, horizontal: Any) -> Any:
    """The matrix of capacities. Its last two nodes are the source and the sink.

    `data` is 2 h y_i at each site, and the other two are 2 J at each edge.
    """
    from scipy.sparse import csr_array

    site = np.arange(data.size, dtype=np.int32).reshape(data.shape)
    source, sink = np.int32(data.size), np.int32(data.size + 1)
    arcs: list[Any] = [  # (tails, heads, capacities)
        (site[:-1, :], site[1:, :], vertical),
        (site[1:, :], site[:-1, :], vertical),
        (site[:, :-1], site[:, 1:], horizontal),
        (site[:, 1:], site[:, :-1], horizontal),
        (source, site[data > 0], data[data > 0]),
        (site[data < 0], sink, -data[data < 0]),
    ]
    table = np.hstack([np.reshape(np.broadcast_arrays(*arc), (3, -1)) for arc in arcs])
    tails, heads, capacities = table
    return csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))


# endregion


# region: min_cut
def find_min_cut(graph: Any) -> Array:
    """+1 at the sites that the source still reaches after a maximum flow, else -1."""
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    source, sink = graph.shape[0] - 2, graph.shape[0] - 1
    residual_graph = graph - maximum_flow(graph, source, sink).flow
    reached = breadth_first_order(residual_graph > 0, source, return_predecessors=False)
    x = np.full(graph.shape[0], -1.0)
    x[reached] = +1
    return x[:source]


# endregion


@dataclass(frozen=True, eq=False)
class Posterior:
    """The result of `exact`.

    Attributes
    ----------
    image : ndarray
        The likelier spin of each pixel.
    means : ndarray
        The posterior mean of each spin.
    log_z : float
        The logarithm of the partition function.
    """

    image: Array
    means: Array
    log_z: float


def _clip_bias(bias: Array, J: float) -> tuple[Array, float]:
    """Return the bias clipped where it fixes a spin, and what that takes from ln Z.

    A larger bias would absorb the other terms of a sum. At the limit the opposite spin
    has a probability below exp(-80).
    """
    limit = 4.001 * abs(J) + 40
    clipped = bias.clip(-limit, limit)
    return clipped, float(np.abs(bias - clipped).sum())


def _apply_row_weights(message: Array, J: float, bias: Array) -> float:
    """Multiply `message` by w_r / scale in place, and return ln scale."""
    # Tables for the two halves of the row are small, and only one edge joins them.
    halves = []
    for part in np.split(bias, [len(bias) // 2]):
        s = list_row_states(len(part))
        halves.append((s, J * (s[:, :-1] * s[:, 1:]).sum(axis=1) + s @ part))
    (s_left, log_left), (_, log_right) = halves
    last = s_left[:, -1:].sum(axis=1)  # zero when the left half is empty
    left = np.exp(log_left - log_left.max() + J * np.outer([-1, 1], last))
    right = np.exp(log_right - log_right.max()).reshape(2, -1)  # by its first spin
    table = message.reshape(len(last), 2, -1)
    for rows in _split_rows((len(last), right.size)):
        table[rows] *= left.T[rows, :, None]
        table[rows] *= right
    return float(log_left.max() + log_right.max())


def _compute_row_means(weights: Array, width: int) -> Array:
    """Return the mean of each spin, given a weight for every state of the row."""
    left, right = list_row_states(width // 2), list_row_states(width - width // 2)
    table = weights.reshape(len(left), len(right))
    by_left, by_right = table.sum(axis=1), table.sum(axis=0)
    means: Array = np.concatenate([by_left @ left, by_right @ right]) / by_left.sum()
    return means.clip(-1, 1)


def _transfer_in_place(message: Array, J: float, width: int, buffer: Array) -> float:
    """Multiply `message` by A / scale, several columns a step. Return ln scale."""
    total = message.sum()
    # After an even number of steps the result is back in `message`.
    groups = np.array_split(range(width), 2 * math.ceil(width / 6))
    for step, columns in enumerate(groups):
        s = list_row_states(len(columns))
        edges = np.exp(J * s @ s.T) / (total if step == 0 else 1)
        np.matmul(message.reshape(len(s), -1).T, edges, out=buffer.reshape(-1, len(s)))
        message, buffer = buffer, message
    return math.log(total)


def _run_checkpointed_transfer(bias: Array, J: float) -> tuple[float, Array]:
    """Return ln Z and the means: `run_transfer_matrix`, rescaled, in little memory."""
    row_count, width = bias.shape
    message, buffer = np.ones(2**width), np.empty(2**width)

    def advance_row(message: Array, r: int) -> float:
        log_scale = _apply_row_weights(message, J, bias[r])
        return log_scale + _transfer_in_place(message, J, width, buffer)

    # The forward pass stores every stride-th message; the others are recomputed.
    stride, alpha, log_z = math.ceil(math.sqrt(row_count)), {}, 0.0
    for r in range(row_count):
        if r % stride == 0:
            alpha[r] = message.copy()
        log_z += advance_row(message, r)

    means = np.empty(bias.shape)
    message[:] = 1
    for r in reversed(range(row_count)):
        for k in range(max(alpha), r):
            alpha[k + 1] = alpha[k].copy()
            advance_row(alpha[k + 1], k)
        _apply_row_weights(message, J, bias[r])
        weights = np.multiply(message, alpha.pop(r), out=buffer)
        means[r] = _compute_row_means(weights, width)
        _transfer_in_place(message, J, width, buffer)
    return log_z, means


EXACT_MAX_BYTES = 2 * 10**9
EXACT_MAX_COUPLING = 120  # of |J| * width: exp(-4 |J| width) must stay above 1e-308


def exact(y: ArrayLike, J: float, h: ArrayLike) -> Posterior:
    """Compute ln Z and every marginal, by a transfer matrix along the longer side.

    Parameters
    ----------
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    J : float
        The coupling between neighbours.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.

    Returns
    -------
    Posterior
        The means, their signs and ``ln Z``.

    Raises
    ------
    ValueError
        If the messages would need more than 2 GB, which allows about 24x24 or
        20x10000, or if ``abs(J)`` times the shorter side exceeds 120, where the sums
        would underflow.

    Notes
    -----
    Derived in :ref:`sec-transfer`.
    """
    # The size is checked first, because validation allocates.
    width, length = sorted(np.shape(y)) if np.ndim(y) == 2 else (0, 0)
    if width > math.log2(EXACT_MAX_BYTES / (8 * (2 * math.sqrt(length) + 4))):
        raise ValueError(
            f"exact() on {width}x{length} would exceed its limit of "
            f"{EXACT_MAX_BYTES / 1e9:g} GB of memory, which allows 24x24 or 20x10000: "
            "crop the image, or use belief_propagation()"
        )
    y, J, h = _validate_model(y, J, h)
    if abs(J) * width > EXACT_MAX_COUPLING:
        raise ValueError(
            f"exact() needs |J| * (shorter side) <= {EXACT_MAX_COUPLING}, got "
            f"{abs(J) * width:g}: lower J, or use min_cut() for the most probable image"
        )
    bias, log_z_offset = _clip_bias(h * y, J)
    is_wide = y.shape[1] > width
    log_z, means = _run_checkpointed_transfer(bias.T if is_wide else bias, J)
    means = means.T if is_wide else means
    return Posterior(to_binary(means), means, log_z + log_z_offset)


CUT_UNITS = 2**27  # the capacity of an edge of strength J; five of them fit in int32
CUT_MAX_PIXELS = 50_000_000


def min_cut(y: ArrayLike, J: float, h: ArrayLike) -> Estimate:
    """Find an image of least energy, by a minimum cut.

    Parameters
    ----------
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    J : float
        The coupling between neighbours.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.

    Returns
    -------
    Estimate
        Of the images of least energy, the one with the least ink. Capacities are
        rounded to integers, which leaves E at most ``J * pixels / 2**27`` above the
        minimum.

    Raises
    ------
    ValueError
        If ``J < 0``, or `y` has more than 50 million pixels, past which the graph's
        indices would not fit in 32 bits.

    Notes
    -----
    Derived in :ref:`sec-cut`.

    References
    ----------
    D. M. Greig, B. T. Porteous and A. H. Seheult (1989), Journal of the Royal
    Statistical Society B 51, 271-279.
    """
    if (pixel_count := math.prod(np.shape(y))) > CUT_MAX_PIXELS:
        raise ValueError(
            f"min_cut() takes at most {CUT_MAX_PIXELS} pixels, got {pixel_count}: "
            "crop the image"
        )
    y, J, h = _validate_model(y, J, h)
    if J < 0:
        raise ValueError(f"min_cut() needs J >= 0, got {J}: use anneal()")
    # A data term above 4 J fixes its spin, so clipping at 5 J changes no minimiser.
    data = np.clip(h * y, -5 * J, 5 * J) / J if J > 0 else 5 * np.sign(h * y)
    edge = np.int32(CUT_UNITS)
    graph = build_cut_graph(np.rint(data * CUT_UNITS).astype(np.int32), edge, edge)
    image = find_min_cut(graph).reshape(y.shape)
    return Estimate(image, image)


# --------------------------------------------------------------------------------------
# Chapter 5. Belief propagation
# --------------------------------------------------------------------------------------


# region: messages
def compute_cavity_fields(u: Array, bias: Array) -> Array:
    """c_{i->j} = h y_i + sum_{k != j} u_{k->i}, for j above, below, left and right."""
    c: Array = bias + u.sum(axis=0) - u
    return c


def compute_messages(c: Array, J: float) -> Array:
    """u_{i->j} = artanh(tanh J tanh c_{i->j})."""
    u: Array = np.arctanh(np.tanh(J) * np.tanh(c))
    return u


def deliver_messages(sent: Array) -> Array:
    """What a site receives from above is what the site above sent down, and so on."""
    up, down, left, right = sent
    u = np.zeros(sent.shape)
    u[0, 1:, :], u[1, :-1, :] = down[:-1, :], up[1:, :]
    u[2, :, 1:], u[3, :, :-1] = right[:, :-1], left[:, 1:]
    return u


# endregion


# region: belief_propagation
def run_belief_propagation(
    y: Array, J: float, h: float, damping: float, sweeps: int
) -> Array:
    """Update every message `sweeps` times, and return the means."""
    u = np.zeros((4, *y.shape))  # received from above, below, left and right
    for _ in range(sweeps):
        c = compute_cavity_fields(u, h * y)
        u = damping * u + (1 - damping) * deliver_messages(compute_messages(c, J))
    mu: Array = np.tanh(h * y + u.sum(axis=0))
    return mu


# endregion


# region: bethe
def compute_log_2cosh(a: Array) -> Array:
    """ln(e^a + e^-a), without overflow."""
    magnitude: Array = np.abs(a)
    return magnitude + np.log1p(np.exp(-2 * magnitude))


def compute_bethe_free_energy(u: Array, J: float, bias: Array) -> float:
    """sum_i (d_i - 1) ln Z_i - sum_<ij> ln Z_ij: Bethe's F, at a fixed point."""
    degree = sum_neighbors(np.ones(bias.shape))
    total = ((degree - 1) * compute_log_2cosh(bias + u.sum(axis=0))).sum()
    up, down, left, right = compute_cavity_fields(u, bias)
    for c_i, c_j in (down[:-1, :], up[1:, :]), (right[:, :-1], left[:, 1:]):
        log_equal = +J + compute_log_2cosh(c_i + c_j)
        log_opposite = -J + compute_log_2cosh(c_i - c_j)
        total -= np.logaddexp(log_equal, log_opposite).sum()
    return float(total)


# endregion


MAX_EXP_COUPLING = 20  # with a clipped bias, exp(2 c + 2 J) is finite up to here


def _compute_stable_messages(c: Array, J: float) -> Array:
    """`compute_messages` as ln(cosh(c + J) / cosh(c - J)) / 2: fast, for any J."""
    if abs(J) <= MAX_EXP_COUPLING:
        odds, weight = np.exp(2 * c), math.exp(2 * J)
        u: Array = np.log((odds * weight + 1) / (odds + weight)) / 2
        return u
    plus, minus = (np.log1p(np.exp(-2 * np.abs(c + j))) for j in (J, -J))
    u = np.sign(J) * c.clip(-abs(J), abs(J)) + (plus - minus) / 2
    return u


def belief_propagation(
    y: ArrayLike,
    J: float,
    h: ArrayLike,
    *,
    damping: float = 0.5,
    tol: float = 1e-9,
    max_sweeps: int = 5000,
    record: bool = False,
) -> Estimate:
    """Estimate the posterior means by loopy belief propagation.

    Parameters
    ----------
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    J : float
        The coupling between neighbours.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.
    damping : float
        The fraction of each old message that is kept, in [0, 1).
    tol : float
        Stop when every message differs by less than this from its undamped update.
    max_sweeps : int
        Stop after this many sweeps, with a `RuntimeWarning`.
    record : bool
        Keep the state and the free energy of every sweep.

    Returns
    -------
    Estimate
        `means` holds the beliefs, which are exact on a single row or column.

    Notes
    -----
    Derived in :ref:`sec-belief-propagation`.

    References
    ----------
    J. Pearl (1988), Probabilistic Reasoning in Intelligent Systems.
    """
    y, J, h = _validate_model(y, J, h)
    if not 0 <= (damping := _validate_number(damping, "damping")) < 1:
        raise ValueError(f"damping must be in [0, 1), got {damping}")
    tol, max_sweeps = (
        _validate_tolerance(tol),
        _validate_count(max_sweeps, "max_sweeps"),
    )
    bias, log_z_offset = _clip_bias(h * y, J)
    u, history, free_energies = np.zeros((4, *y.shape)), _History(record), []

    def record_state() -> None:
        if record:
            history.append(np.tanh(bias + u.sum(axis=0)))
            free_energies.append(compute_bethe_free_energy(u, J, bias) - log_z_offset)

    def generate_changes() -> Iterator[float]:
        nonlocal u
        updated = np.empty(u.shape)
        tiles = _split_tiles(len(y), y.shape[1], STRIP_PIXELS // 4)
        while True:
            largest = 0.0
            for rows, columns in tiles:
                # A tile also receives messages from one site on each side.
                top, left = max(rows.start - 1, 0), max(columns.start - 1, 0)
                halo = np.s_[..., top : rows.stop + 1, left : columns.stop + 1]
                c = compute_cavity_fields(u[halo], bias[halo])
                received = deliver_messages(_compute_stable_messages(c, J))
                old = u[:, rows, columns]
                received = received[:, rows.start - top :, columns.start - left :]
                change = received[:, : old.shape[1], : old.shape[2]] - old
                updated[:, rows, columns] = old + (1 - damping) * change
                largest = max(largest, np.abs(change).max())
            u, updated = updated, u
            record_state()
            yield largest

    record_state()
    sweeps, converged = _run_until_converged(generate_changes(), tol, max_sweeps)
    means = np.tanh(bias + u.sum(axis=0))
    result = Estimate(to_binary(means), means, sweeps, converged)
    if not record:
        return result
    states = history.stack(y.shape)
    return replace(result, history=states, free_energies=np.array(free_energies))


# --------------------------------------------------------------------------------------
# Chapter 2. Correlated samples, and the Swendsen-Wang sampler
# --------------------------------------------------------------------------------------


# region: autocorrelation
def correlate_at_lag(trace: Array, k: int) -> float:
    """rho_k: the correlation of a series with itself k steps later."""
    deviations = trace - trace.mean()
    products = deviations[: len(trace) - k] * deviations[k:]
    return float(products.sum() / (deviations**2).sum())


def integrate_autocorrelation(rho: Array) -> float:
    """tau = 1 + 2 (rho_1 + rho_2 + ...), up to the first pair that is not positive."""
    tau = -1.0  # the first pair includes rho_0 = 1, which counts only once
    for k in range(0, len(rho) - 1, 2):
        if rho[k] + rho[k + 1] <= 0:
            break
        tau += 2 * (rho[k] + rho[k + 1])
    return tau


# endregion


def compute_autocorrelation(trace: ArrayLike) -> Array:
    """Compute the sample autocorrelation of a series at every lag.

    Parameters
    ----------
    trace : array_like, shape (n,)
        One number for each state of a chain, after the burn-in.

    Returns
    -------
    ndarray, shape (n,)
        The autocorrelation at lags 0, 1, ..., n - 1.

    Raises
    ------
    ValueError
        If `trace` is not a 1-D array of finite real numbers, or is constant.

    Notes
    -----
    Derived in :ref:`sec-effective-sample-size`. The FFT gives the values of
    ``correlate_at_lag`` in O(n log n) time.
    """
    if np.ndim(trace) != 1 or np.size(trace) < 2:
        raise ValueError(
            f"trace must be 1-D with at least 2 values, got shape {np.shape(trace)}"
        )
    values = _validate_real_array(trace, "trace").astype(float)
    if values.min() == values.max():
        raise ValueError(
            f"trace is constant at {values[0]:g}, so its autocorrelation is undefined"
        )
    values /= np.abs(values).max()  # prevents overflow and underflow in the squares
    padded_length = 2 * len(values)  # zero padding prevents wraparound
    spectrum = np.fft.rfft(values - values.mean(), padded_length)
    covariances = np.fft.irfft(np.abs(spectrum) ** 2)[: len(values)]
    rho: Array = covariances / covariances[0]
    return rho


def estimate_effective_sample_size(trace: ArrayLike) -> float:
    """Estimate how many independent samples would give as precise a mean as `trace`.

    Parameters
    ----------
    trace : array_like, shape (n,)
        One number for each state of a chain, after the burn-in.

    Returns
    -------
    float
        n divided by the integrated autocorrelation time, and at most n.

    Raises
    ------
    ValueError
        If `trace` is not a 1-D array of finite real numbers, or is constant.

    Notes
    -----
    Derived in :ref:`sec-effective-sample-size`. The estimate is too high for a chain
    that is not many autocorrelation times long, or that never leaves one mode.

    References
    ----------
    C. J. Geyer (1992), Statistical Science 7, 473-483.
    """
    rho = compute_autocorrelation(trace)
    return len(rho) / max(float(integrate_autocorrelation(rho)), 1.0)


# region: clusters
def draw_clusters(x: Array, J: float, rng: np.random.Generator) -> IndexArray:
    """Bond equal neighbours with probability 1 - exp(-2 J); number the clusters."""
    from scipy.ndimage import label

    bond_probability = 1 - np.exp(-2 * J)
    # In a grid of twice the resolution, each bond is the cell between its two sites.
    grid = np.zeros((2 * x.shape[0] - 1, 2 * x.shape[1] - 1), dtype=bool)
    grid[::2, ::2] = True
    vertical, horizontal = x[:-1, :] == x[1:, :], x[:, :-1] == x[:, 1:]
    grid[1::2, ::2] = vertical & (rng.random(vertical.shape) < bond_probability)
    grid[::2, 1::2] = horizontal & (rng.random(horizontal.shape) < bond_probability)
    components: IndexArray = label(grid)[0]
    return components[::2, ::2] - 1


# endregion


# region: swendsen_wang
def sweep_swendsen_wang(
    x: Array, J: float, b: Array, rng: np.random.Generator
) -> Array:
    """Draw clusters, then a spin for each cluster. b is the data term h y_i."""
    clusters = draw_clusters(x, J, rng)
    a = np.bincount(clusters.ravel(), weights=b.ravel())
    is_ink = rng.random(len(a)) < (1 + np.tanh(a)) / 2
    return np.where(is_ink[clusters], 1.0, -1.0)


# endregion


def sample_swendsen_wang(
    y: ArrayLike,
    J: float,
    h: ArrayLike,
    *,
    sweeps: int,
    burn_in: int,
    rng: Seed,
    T: float = 1.0,
    record: bool = False,
) -> Estimate:
    """Estimate the posterior means by Swendsen-Wang cluster sampling from `y`.

    Parameters
    ----------
    y : array_like
        The observed spins: a 2-D array of -1 and +1.
    J : float
        The coupling between neighbours, zero or positive.
    h : float or array_like
        The confidence in `y`: one number, or one per pixel.
    sweeps : int
        The number of sweeps, burn-in included.
    burn_in : int
        The number of initial sweeps that the average leaves out.
    rng : int or numpy.random.Generator
        A seed, or the generator to draw from.
    T : float
        The temperature. The posterior has ``T = 1``.
    record : bool
        Keep the state and the energy of every sweep.

    Returns
    -------
    Estimate
        `means` is the average of the samples, and `image` is its sign.

    Raises
    ------
    ValueError
        If `J` is negative, or `sweeps` does not exceed `burn_in`.

    Notes
    -----
    Derived in :ref:`sec-swendsen-wang`. It suits weak data near the critical coupling.
    With strong data and a strong coupling, `gibbs_sample` mixes faster.

    References
    ----------
    R. H. Swendsen and J.-S. Wang (1987), Physical Review Letters 58, 86-88.
    """
    model, history = _validate_model(y, J, h), _History(record)
    sweeps, burn_in = _validate_chain_length(sweeps, burn_in)
    (x, J, h), T = model, _validate_temperature(T)
    if J < 0:
        raise ValueError(f"J must be zero or positive, got {J}: use gibbs_sample()")
    limit = 1e290 * min(T, 1)  # keeps the sum of b over a cluster finite
    b = (h * x).clip(-limit, limit) / T
    generator, total = np.random.default_rng(rng), np.zeros(x.shape)
    history.append(x)
    for sweep in range(sweeps):
        x = sweep_swendsen_wang(x, J / T, b, generator)
        history.append(x)
        if sweep >= burn_in:
            total += x
    return _pack_estimate(total / (sweeps - burn_in), sweeps, True, history, model)


# --------------------------------------------------------------------------------------
# Chapter 6. Learning by pseudo-likelihood and by exact EM
# --------------------------------------------------------------------------------------


# region: pseudo_likelihood
def fit_pseudo_likelihood(
    x: Array, features: Array, ridge: float, step_count: int
) -> Array:
    """Maximise l(theta) - ridge |theta|^2 / 2 by Newton's method, from theta = 0.

    x is a vector of spins, and row i of `features` is phi_i.
    """
    theta, identity = np.zeros(features.shape[1]), np.eye(features.shape[1])
    for _ in range(step_count):
        means = np.tanh(features @ theta)
        gradient = (x - means) @ features - ridge * theta
        hessian = -(features.T * (1 - means**2)) @ features - ridge * identity
        theta -= np.linalg.solve(hessian, gradient)
    return theta


# endregion


# region: joint_table
def compute_prior_table(f: Array, J: float) -> Array:
    """p(x) for every image x, given each image's f(x) = sum_<ij> x_i x_j."""
    weights: Array = np.exp(J * (f - f.max()))
    return weights / float(weights.sum())


def compute_joint_table(images: Array, f: Array, J: float, h: float) -> Array:
    """p(x) p(y | x), with a row for each y and a column for each x.

    `images` lists every image, one in each row.
    """
    pixel_count = images.shape[1]
    channel: Array = np.exp(h * images @ images.T) / (2 * np.cosh(h)) ** pixel_count
    return compute_prior_table(f, J) * channel


# endregion


# region: em_step
def run_em_step(
    frequencies: Array, images: Array, f: Array, J: float, h: float
) -> tuple[float, float]:
    """The next (J, h). frequencies[k] is the fraction of the data equal to image k."""
    from scipy.optimize import brentq

    # E step: the posterior of each observation, and two expectations under it.
    joint = compute_joint_table(images, f, J, h)
    posterior = joint / joint.sum(axis=1, keepdims=True)
    expected_f = frequencies @ posterior @ f
    expected_overlap = frequencies @ (posterior * (images @ images.T)).sum(axis=1)

    # M step: the parameters under which the model has the same two expectations.
    J = brentq(lambda J: compute_prior_table(f, J) @ f - expected_f, -5, 5)
    h = np.arctanh(expected_overlap / images.shape[1])
    return J, h


# endregion


# --------------------------------------------------------------------------------------
# Chapter 7. The colour-major layout, and fast mean field on four neighbours
# --------------------------------------------------------------------------------------

CHUNK_SIZE = 40_000  # sites per NumPy call, so that the operands stay in the cache
MAX_SPARSE_FRACTION = 1 / 24  # above this share of changed sites, a slice is faster
MIN_FAST_PIXELS = 2**16  # up to this size, `denoise` uses the float64 sweep


# region: layout
class ColorLayout:
    """Store site (r, c) in plane (r * width + c) % color_count."""

    def __init__(
        self, shape: Site, offsets: list[Site], width: int, color_count: int
    ) -> None:
        self.shape, self.width, self.color_count = shape, width, color_count
        self.steps = [r * width + c for r, c in offsets]
        self.length = math.ceil(shape[0] * width / color_count)
        self.margin = max(self.steps) // color_count + 1

    def get_plane(self, planes: NDArray[Any], color: int) -> NDArray[Any]:
        shift, index = divmod(color, self.color_count)
        return planes[index, self.margin + shift :][: self.length]

    def get_neighbors(self, planes: NDArray[Any], color: int) -> list[NDArray[Any]]:
        return [self.get_plane(planes, color + step) for step in self.steps]

    def split_image(self, image: NDArray[Any]) -> NDArray[Any]:
        """Return one plane per colour, with zeros wherever there is no pixel."""
        flat = np.zeros((self.length + 2 * self.margin, self.color_count), image.dtype)
        rows = flat[self.margin :].ravel()[: len(image) * self.width]
        rows.reshape(len(image), self.width)[:, : image.shape[1]] = image
        return np.ascontiguousarray(flat.T)


# endregion


def _join_planes(
    layout: ColorLayout, planes: NDArray[Any], dtype: DTypeLike
) -> NDArray[Any]:
    """Return the image that `planes` stores: the inverse of `split_image`."""
    flat = np.empty((layout.length, layout.color_count), dtype)
    for chunk in _split_chunks(layout.length, CHUNK_SIZE // layout.color_count or 1):
        for color in range(layout.color_count):
            flat[chunk, color] = layout.get_plane(planes, color)[chunk]
    rows, columns = layout.shape
    return flat.ravel()[: rows * layout.width].reshape(rows, -1)[:, :columns]


def build_layout(shape: tuple[int, ...], offsets: list[Site]) -> ColorLayout:
    """Return the layout with the fewest colours, then the least row padding."""
    min_width = shape[1] + int(np.abs(offsets).max())
    return next(
        ColorLayout((shape[0], shape[1]), offsets, width, color_count)
        for color_count in count(2)
        for width in range(min_width, min_width + color_count)
        if all((r * width + c) % color_count for r, c in offsets)
    )


def _gather(plane: NDArray[Any], sites: slice | IndexArray) -> NDArray[Any]:
    # mode="wrap" is the fastest mode of `take`; no index is out of range.
    return plane[sites] if isinstance(sites, slice) else plane.take(sites, mode="wrap")


def _find_active_sites(
    layout: ColorLayout, color: int, changed: IndexArray
) -> IndexArray:
    """Return the sites of `color` that are adjacent to the other colour's `changed`."""
    shifts = np.array([[(color + step) // 2] for step in layout.steps], np.int32)
    sites = np.sort(changed.astype(np.int32) - shifts, axis=None)
    keep_mask = (sites >= 0) & (sites < layout.length)
    keep_mask[1:] &= sites[1:] != sites[:-1]
    return sites.compress(keep_mask).astype(np.intp)


def _generate_fast_sweeps(
    layout: ColorLayout, y: Int8Array, mu: Float32Array, J: float, h: float, tol: float
) -> Iterator[float]:
    """Sweep the planes `mu` in place, and yield each sweep's largest change.

    From the third sweep on, a site is skipped unless a neighbour changed by more than
    a threshold. The threshold decreases, because a thin stroke can drift for dozens of
    sweeps before it vanishes.
    """
    neighbors = [layout.get_neighbors(mu, color) for color in (0, 1)]
    changed: IndexArray | None = None  # None stands for all sites
    for sweep in count(1):
        threshold, max_change = tol / (2 * sweep), 0.0
        for color in (0, 1):
            means, spins = layout.get_plane(mu, color), layout.get_plane(y, color)
            sites = None
            if sweep > 2 and changed is not None:
                sites = _find_active_sites(layout, color, changed)
            is_changed = np.empty(layout.length if sites is None else len(sites), bool)
            for chunk in _split_chunks(len(is_changed), CHUNK_SIZE):
                index = chunk if sites is None else sites[chunk]
                first, second, *others = (_gather(n, index) for n in neighbors[color])
                new, observed = first + second, _gather(spins, index).astype(np.float32)
                for other in others:
                    new += other
                new *= J
                new += h * observed
                np.tanh(new, out=new)
                new *= np.abs(observed, out=observed)  # the padding stays at zero
                change = np.subtract(new, _gather(means, index), out=observed)
                np.greater(np.abs(change, out=change), threshold, out=is_changed[chunk])
                means[index], max_change = new, max(max_change, float(change.max()))
            changed = None
            if np.count_nonzero(is_changed) <= MAX_SPARSE_FRACTION * layout.length:
                changed = np.flatnonzero(is_changed)
                changed = changed if sites is None else sites.take(changed)
        yield max_change


def _can_use_fast_sweep(shape: tuple[int, ...], J: float, h: float, tol: float) -> bool:
    """Return whether the fast sweep closely follows the float64 checkerboard sweep."""
    # A strip of two pixels is full of exact ties, which rounding breaks.
    if math.prod(shape) <= MIN_FAST_PIXELS or min(shape) < 3:
        return False
    # With a small h, whole regions are near a tie, and rounding errors decide them.
    return J >= 0 and max(J, 1) / 2 <= h <= 100 and 1e-4 <= tol <= 0.01


def _run_fast_mean_field(
    spins: Int8Array, J: float, h: float, tol: float, max_sweeps: int
) -> Estimate:
    layout = build_layout(spins.shape, [(-1, 0), (1, 0), (0, -1), (0, 1)])
    y = layout.split_image(spins)
    mu = y.astype(np.float32)
    changes = _generate_fast_sweeps(layout, y, mu, J, h, tol)
    sweeps, converged = _run_until_converged(changes, tol, max_sweeps)
    means = _join_planes(layout, mu, float)
    del changes, mu  # lowers the peak memory
    return Estimate(np.copysign(1, means), means, sweeps, converged)


# --------------------------------------------------------------------------------------
# Chapter 6. A prior learned from the noisy image
# --------------------------------------------------------------------------------------


@dataclass(frozen=True)
class RestoreSettings:
    """The empirical constants of `restore`."""

    # Plateaus of the speck rate
    tile_size: int = 48
    speck_rate_range: tuple[float, float] = (0.0012, 0.35)
    candidate_rate_count: int = 36
    rate_tolerance: float = 0.1  # relative difference within which two rates are equal
    pooled_flip_count: int = 30  # tiles are pooled until they expect this many specks
    max_pool_radius: int = 4
    min_flat_fraction: float = 0.05  # flat paper, as a share of the paper or of a tile
    min_plateau_fraction: float = 0.25  # of the tiles that have flat paper
    min_flip_count: int = 35  # fewer isolated pixels may be part of the picture
    # The speck count times the flat fraction must reach a + b / rate.
    min_evidence: tuple[float, float] = (30, 0.08)
    # Independence: the speck rate next to another speck, relative to the plateau's
    min_adjacent_ratio: float = 0.35
    max_cluster_ratio: float = 1.5
    punctuation_rate: float = 0.0035  # clustered dots that text itself may add
    min_bound_ratio: float = 0.75  # the lowest upper bound on the rate, over the rate
    min_dust_rate: float = 0.003
    # Uniformity, which is required unless the specks lie over thick strokes
    min_explained_fraction: float = 0.7  # of all the specks
    max_dispersion: float = 1.3  # variance of the tile counts, over their mean
    min_stroke_density: float = 0.04
    min_stroke_tiles: tuple[float, float] = (3, 0.2)  # a + b * plateau tile count
    # Holes. A scan's own pinholes lie below the range, and shading lies above it.
    hole_rate_range: tuple[float, float] = (0.004, 0.2)
    max_paper_distance: int = 12
    # The hole rate over the speck rate, in thin strokes and in mostly solid ink
    min_hole_ratios: tuple[float, float] = (2.0, 1.25)
    max_enclosed_ratio: float = 5.0  # paper among pixels enclosed by ink, over the rate
    min_hole_plateau_fraction: float = 0.32  # of the ink
    min_hole_evidence: float = 70  # the hole count times that fraction
    # Learning
    sample_tile_count: int = 56
    learning_step_count: int = 12
    overrelaxation_factor: float = 1.4
    initial_coupling: float = 0.6  # the ridge pulls towards this four-neighbour model
    ridge_strengths: tuple[float, float, float] = (30, 100, 1000)  # bias, pair, clique
    # Inference. Each later sweep updates the sites whose |field| is below its limit.
    rounded_sweep_count: int = 2
    max_uncertain_fields: tuple[float, ...] = (2.0, 1.4, 1.0, 1.0, 0.7, 0.7)
    # The local test
    test_tile_size: int = 16
    change_ratios: tuple[float, float] = (1.1, 2.2)  # if the prior fits, and if not
    trust_bias: float = 0.06
    trust_coupling: float = 1.0
    trust_sweep_count: int = 8


RESTORE_SETTINGS = RestoreSettings()


# region: cliques
RADIUS = 3  # the neighbours of a site fill a 7x7 window
WINDOW = [(r, c) for r, c in product(range(-RADIUS, RADIUS + 1), repeat=2) if r or c]
PAIR_COUNT = len(WINDOW) // 2  # opposite neighbours share a coupling

# The larger cliques, as (row, column) cells. Rotations and reflections share a weight.
CLIQUE_SHAPES: tuple[tuple[Site, ...], ...] = (
    ((0, 0), (0, 1), (0, 2)),  # bar
    ((0, 0), (0, 1), (1, 0)),  # corner
    ((0, 0), (1, 1), (3, 3)),  # broken diagonal
    ((0, 0), (0, 2), (1, 1), (1, 3)),  # zigzag
    ((0, 1), (1, 0), (2, 3), (3, 2)),  # tilted box
)
WEIGHT_COUNT = 1 + PAIR_COUNT + len(CLIQUE_SHAPES)  # the first weight is the bias


@cache
def find_clique_indices(shape: tuple[Site, ...]) -> list[tuple[int, ...]]:
    """For each clique of `shape` that holds a site, index its other cells in WINDOW."""
    cliques = set()
    for row_sign, column_sign in product((1, -1), repeat=2):
        reflected = [(row_sign * r, column_sign * c) for r, c in shape]
        for cells in reflected, [(c, r) for r, c in reflected]:
            for r0, c0 in cells:
                others = {(r - r0, c - c0) for r, c in cells} - {(0, 0)}
                cliques.add(tuple(sorted(map(WINDOW.index, others))))
    return sorted(cliques)


# endregion


# region: features
def compute_features(neighbors: list[NDArray[Any]]) -> NDArray[Any]:
    """Return phi, one row per weight: the prior's local field is weights @ phi.

    neighbors[k] holds, for some sites, the value of the neighbour at WINDOW[k].
    """
    phi = np.zeros((WEIGHT_COUNT, *neighbors[0].shape), neighbors[0].dtype)
    phi[0] = 1
    for k in range(PAIR_COUNT):
        np.add(neighbors[k], neighbors[-1 - k], out=phi[1 + k])
    for row, shape in zip(phi[1 + PAIR_COUNT :], CLIQUE_SHAPES, strict=True):
        for first, second, *others in find_clique_indices(shape):
            term = neighbors[first] * neighbors[second]
            for k in others:
                term *= neighbors[k]
            row += term
    return phi


# endregion


# region: unary_field
def compute_flip_field(
    y: Int8Array, speck_rate: float, hole_rate: float
) -> Float32Array:
    """Return b = ln(p(y | ink) / p(y | paper)) / 2, or 0 where y is 0 (no pixel)."""
    ink_field = math.log((1 - hole_rate) / speck_rate) / 2
    paper_field = math.log(hole_rate / (1 - speck_rate)) / 2
    return (y > 0) * np.float32(ink_field) + (y < 0) * np.float32(paper_field)


# endregion


# region: flip_rate
def bound_group_rates(scores: NDArray[Any], is_flipped: NDArray[np.bool_]) -> Array:
    """Group the pixels by an integer score that is computed from their neighbours.

    Return rows of sizes, rates and error bars. min(rate + error) bounds the flip rate.
    """
    sizes = np.bincount(scores, minlength=1)
    flips = np.bincount(scores[is_flipped], minlength=len(sizes))
    # One group for each score, and one for each score with all the lower ones.
    sizes, flips = (np.append(n, n.cumsum()) for n in (sizes, flips))
    sizes = sizes.clip(1)
    rates = flips / sizes
    # 3.5 standard deviations. Overlapping windows multiply the variance by about 1.5.
    errors = 3.5 * np.sqrt(1.5 * rates * (1 - rates) / sizes) + 3.5**2 / sizes
    return np.array([sizes, rates, errors])


# endregion


# region: stochastic_em
def learn_weights(b: Float32Array, settings: RestoreSettings) -> Float32Array:
    """Alternate a Gibbs sweep of the posterior with a Newton step on its sample."""
    center, ridge = build_ridge(settings)
    layout, rng = build_layout(b.shape, WINDOW), np.random.default_rng(0)
    b = layout.split_image(b)  # 0 marks the padding
    x, weights = np.sign(b).astype(np.int8), np.zeros(WEIGHT_COUNT, np.float32)
    neighbors = [layout.get_neighbors(x, color) for color in range(layout.color_count)]
    for step in range(settings.learning_step_count):
        gradient, curvature = ridge * (center - weights), np.diag(ridge)
        for color in range(layout.color_count):
            phi = compute_features(neighbors[color]).astype(np.float32)
            unary = layout.get_plane(b, color)
            field, is_pixel = weights @ phi, unary != 0
            prior_mean = np.tanh(field)
            mean = np.tanh(field + unary) if step else np.sign(unary)
            is_ink = 2 * rng.random(len(mean), np.float32) - 1 < mean
            layout.get_plane(x, color)[:] = (2 * is_ink.view(np.int8) - 1) * is_pixel
            gradient += phi @ ((mean - prior_mean) * is_pixel)
            scaled = phi[:, ::5] * np.sqrt((1 - prior_mean**2) * is_pixel)[::5]
            curvature += 5 * (scaled @ scaled.T)  # estimated from every fifth site
        weights += settings.overrelaxation_factor * np.linalg.solve(curvature, gradient)
    return weights


# endregion


def build_ridge(settings: RestoreSettings) -> tuple[Array, Array]:
    """Return the centre and the strength of the quadratic penalty on each weight."""
    center = np.zeros(WEIGHT_COUNT)
    for offset in (-1, 0), (0, -1):
        center[1 + WINDOW.index(offset)] = settings.initial_coupling
    strengths = np.array(settings.ridge_strengths, float)
    return center, strengths.repeat([1, PAIR_COUNT, len(CLIQUE_SHAPES)])


# --------------------------------------------------------------------------------------
# Chapter 7. Noise by region
# --------------------------------------------------------------------------------------

RING_SIZE = 40  # pixels of the 7x7 window outside its central 3x3
RING_LEVEL_COUNT = 16  # larger ink counts of the ring share the last level
STROKE_NEIGHBOR_COUNT = 5  # of 8: the least that a stroke two pixels wide gives
GAP_WINDOWS = (7, 7), (3, 25), (25, 3)  # flat areas, and gaps between lines of text
LINE_WINDOWS = (1, 49), (49, 1)  # the gaps of small print are a pixel or two wide
PREDICTION_LEVEL_COUNT = 100

NO_NOISE_REASON = "no evidence of independent pixel flips"
CLUSTER_REASON = "the specks come in clusters (dust, a texture or an enlarged page)"
PATTERN_REASON = "the dots follow a pattern (a halftone, dither or small print)"
UNEVEN_REASON = "the density of the dots varies, as in a scatter plot"


@dataclass(frozen=True, eq=False)
class _Plateau:
    """A speck rate, and maps over the tiles of the page."""

    rate: float
    tiles: NDArray[np.bool_]  # the flat paper has this rate
    interior_tiles: NDArray[np.bool_]  # no adjacent tile has a lower rate
    sample_tiles: NDArray[np.bool_]  # interior, with flat paper and without a halftone
    relative_rates: Array  # the local rate over `rate`, at most 1


@dataclass(frozen=True, eq=False)
class _Noise:
    speck_rate: float
    hole_rate: float
    relative_rates: Array  # for each tile, the local rates over those two
    sample: Int8Array  # tiles of the image that have those rates


def _sum_window(values: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """Sum over a centred, zero-padded window. On booleans this is a dilation."""
    rows, columns = values.shape
    padded = np.zeros((rows + height - 1, columns + width - 1), values.dtype)
    padded[height // 2 :, width // 2 :][:rows, :columns] = values
    strips = reduce(np.add, (padded[r : r + rows] for r in range(height)))
    return reduce(np.add, (strips[:, c : c + columns] for c in range(width)))


def _count_contexts(y: Int8Array) -> IndexArray:
    """Count pixels by [tile row, tile column, ring ink, adjacent ink, own ink].

    The classes of adjacent ink are none, some, and at least STROKE_NEIGHBOR_COUNT.
    """
    size, bin_shape = RESTORE_SETTINGS.tile_size, (RING_LEVEL_COUNT, 3, 2)
    bin_count = math.prod(bin_shape)
    offsets = np.arange(y.shape[1]) // size * bin_count
    counts = []
    for top in range(0, len(y), size):
        start = max(0, top - RADIUS)
        is_ink = (y[start : top + size + RADIUS] > 0).view(np.int8)
        core = _sum_window(is_ink, 3, 3)
        ring = (_sum_window(is_ink, 7, 7) - core).clip(0, RING_LEVEL_COUNT - 1)
        core -= is_ink
        adjacent = (core > 0).view(np.int8) + (core >= STROKE_NEIGHBOR_COUNT)
        codes = (6 * ring + 2 * adjacent + is_ink)[top - start :][:size] + offsets
        counts.append(np.bincount(codes.ravel(), minlength=offsets[-1] + bin_count))
    return np.reshape(counts, (len(counts), -1, *bin_shape))


def _is_explained_by_rate(counts: IndexArray, rate: float) -> NDArray[np.bool_]:
    """Return the tiles whose counts of [paper, ink] show no large excess of ink."""
    expected = rate * counts.sum(axis=-1)
    limit = (1 + 2 * RESTORE_SETTINGS.rate_tolerance) * expected + 4 * np.sqrt(expected)
    return np.asarray(counts[..., 1] <= limit + 3)


def _compute_flat_probability(rate: float) -> float:
    """Return the probability that blank paper with this speck rate counts as flat."""
    return (1 - rate) ** 8 * sum(
        math.comb(RING_SIZE, k) * rate**k * (1 - rate) ** (RING_SIZE - k)
        for k in range(round(RING_SIZE * rate) + 1)
    )


def _generate_plateaus(counts: IndexArray) -> Iterator[_Plateau]:
    """Yield the rates that isolated specks have over a large area, highest first.

    Flat paper has no adjacent ink, and no more ink in the ring than the rate explains.
    """
    settings, tolerance = RESTORE_SETTINGS, RESTORE_SETTINGS.rate_tolerance
    # Both are cumulative in the ring's ink; `isolated` also has no adjacent ink.
    isolated = counts[:, :, :, 0].cumsum(axis=2)
    unrestricted = isolated + (counts[:, :, :, 1] + counts[:, :, :, 2]).cumsum(axis=2)
    paper_counts = unrestricted[:, :, -1, 0]
    min_rate, max_rate = settings.speck_rate_range
    for rate in np.geomspace(max_rate, min_rate, settings.candidate_rate_count):
        level = round(RING_SIZE * rate)
        flat = isolated[:, :, level]
        specks, sizes = flat[..., 1], flat[..., 0] + flat[..., 1]
        if specks.sum() < settings.min_flip_count:
            continue
        # A tile with far too many dots holds a picture, and says nothing of the noise.
        is_usable = _is_explained_by_rate(flat, rate)
        is_usable &= _is_explained_by_rate(unrestricted[:, :, level], rate)
        specks, expected = specks * is_usable, rate * sizes * is_usable
        if specks.sum() < settings.min_flip_count:
            continue
        pool_area = settings.pooled_flip_count / expected[is_usable].mean()
        side = 2 * min(settings.max_pool_radius, round(math.sqrt(pool_area) / 2)) + 1
        pooled, mean = (_sum_window(n, side, side) for n in (specks, expected))
        margin = 3 * np.sqrt(mean) + tolerance * mean
        tiles = is_usable & (sizes > 0) & (abs(pooled - mean) <= margin)
        speck_count, size = specks[tiles].sum(), sizes[tiles].sum()
        flat_areas = sizes / _compute_flat_probability(rate)
        flat_fraction = flat_areas[tiles].sum() / max(1, paper_counts[tiles].sum())
        if (
            speck_count < max(settings.min_flip_count, (1 - tolerance) * rate * size)
            or flat_fraction < settings.min_flat_fraction
            or speck_count * flat_fraction
            < np.dot(settings.min_evidence, (1, 1 / rate))
            or tiles.sum() < settings.min_plateau_fraction * np.count_nonzero(sizes)
        ):
            continue
        is_lower = pooled < mean - margin
        interior = ~_sum_window(is_lower, 3, 3)
        tile_areas = unrestricted[:, :, -1].sum(axis=2)
        is_plain = flat_areas >= settings.min_flat_fraction * tile_areas
        is_plain &= _is_explained_by_rate(
            isolated[:, :, -1], (1 + 2 * tolerance) * rate
        )
        # A pool that straddles a boundary underestimates the noisy side: dilate it.
        relative = np.divide(pooled, mean, out=np.ones(mean.shape), where=is_lower)
        windows = sliding_window_view(np.pad(relative, side // 2 + 1), (side + 2,) * 2)
        relative = windows.max(axis=(2, 3))
        yield _Plateau(
            speck_count / size, tiles, interior, interior & is_plain, relative
        )


def _find_count_conflict(counts: IndexArray, plateau: _Plateau) -> str | None:
    """Return how the counts contradict independent flips at one rate, if they do."""
    settings, rate, inside = RESTORE_SETTINGS, plateau.rate, counts[plateau.tiles]
    level, totals = round(RING_SIZE * rate), inside.sum(axis=0)
    # A stricter limit on the ring's ink excludes the strokes of small print.
    paper, ink = totals[: round(RING_SIZE * rate * 2 / 3) + 1].sum(axis=(0, 1))
    if ink / max(1, paper + ink) > max(
        settings.max_cluster_ratio * rate, rate + settings.punctuation_rate
    ):
        return CLUSTER_REASON
    paper, ink = totals[: level + 1, 1:].sum(axis=(0, 1))  # next to other ink
    if ink + 2 < settings.min_adjacent_ratio * rate * (paper + ink):
        return PATTERN_REASON
    flat = counts[:, :, : level + 1, 0].sum(axis=2)
    paper_counts, specks = flat[plateau.tiles & plateau.interior_tiles].T
    expected = rate * (paper_counts + specks)
    chi_square = np.sum((specks - expected) ** 2 / expected.clip(rate))
    is_uniform = specks.sum() >= settings.min_explained_fraction * flat[
        ..., 1
    ].sum() and chi_square <= settings.max_dispersion * specks.size + 3 * math.sqrt(
        2 * specks.size
    )
    # Specks of varying density are noise only if they lie over a picture.
    inside = inside[flat[plateau.tiles, 1] > 0]
    stroke_densities = inside[:, :, 2, 1].sum(axis=1) / inside.sum(axis=(1, 2, 3))
    stroke_tile_count = np.count_nonzero(
        stroke_densities >= settings.min_stroke_density
    )
    min_count = np.dot(settings.min_stroke_tiles, (1, len(inside)))
    if is_uniform or stroke_tile_count >= min_count:
        return None if plateau.sample_tiles.any() else UNEVEN_REASON
    return UNEVEN_REASON


def _sample_tiles(y: Int8Array, is_eligible: NDArray[np.bool_]) -> Int8Array:
    """Return eligible tiles of y, mostly detailed ones, with zero rows between them."""
    size, tile_count = RESTORE_SETTINGS.tile_size, RESTORE_SETTINGS.sample_tile_count
    if y.size <= tile_count * size**2:
        mask = is_eligible.repeat(size, axis=0).repeat(size, axis=1)
        return np.asarray(y * mask[: y.shape[0], : y.shape[1]])
    height, width = (min(size, side - side % 4) for side in y.shape)
    rows, columns = y.shape[0] // height, y.shape[1] // width
    y = y[: rows * height, : columns * width]
    # Sums over 4x4 blocks average the noise out: they vary where the picture does.
    strips = y[0::4] + y[1::4] + y[2::4] + y[3::4]
    blocks = strips[:, 0::4] + strips[:, 1::4] + strips[:, 2::4] + strips[:, 3::4]
    variances = blocks.reshape(rows, height // 4, columns, -1).var((1, 3), np.float32)
    # Sorting these keys samples without replacement, weighted by variance.
    keys = np.random.default_rng(0).exponential(size=variances.shape) / (
        variances + 1e-9
    )
    is_eligible = is_eligible[:rows, :columns]
    order = np.lexsort([keys.ravel(), ~is_eligible.ravel()])
    sample_size = min(
        tile_count * size**2 // (height * width), max(1, is_eligible.sum())
    )
    r, c = np.divmod(order[:sample_size], columns)
    tiles = y.reshape(rows, height, columns, width)[r, :, c]
    return np.pad(tiles, ((0, 0), (0, RADIUS), (0, 0))).reshape(-1, width)


def _score_by_prediction(y: Int8Array) -> Int8Array:
    """Quantise each pixel's least-squares prediction from its neighbours; 0 is ink."""
    shifted = sliding_window_view(np.pad(y, RADIUS), y.shape).reshape(-1, y.size)
    pairs = shifted[: PAIR_COUNT + 1] + shifted[: PAIR_COUNT - 1 : -1]
    pairs[PAIR_COUNT] = 1  # a constant replaces the pixel itself
    inputs = (pairs * (y.ravel() != 0)).astype(np.float32)
    fit = np.linalg.solve(inputs @ inputs.T + np.eye(len(inputs)), inputs @ y.ravel())
    levels = PREDICTION_LEVEL_COUNT / 4 * (2 - fit.astype(np.float32) @ inputs)
    scores: Int8Array = levels.clip(0, PREDICTION_LEVEL_COUNT - 1).astype(np.int8)
    return scores.reshape(y.shape)


def _count_opposite(y: Int8Array, spin: int, height: int, width: int) -> Int8Array:
    """Count each pixel's neighbours that have the opposite of `spin`, in a window."""
    is_opposite = (y == -spin).view(np.int8)
    return np.asarray(_sum_window(is_opposite, height, width) - is_opposite)


def _bound_flip_rate(
    y: Int8Array, spin: int, scores: list[Int8Array]
) -> tuple[float, Array]:
    """Return an upper bound on the rate at which `spin` flips, and all the groups."""
    is_pixel = y != 0
    is_flipped = y[is_pixel] != spin
    groups = np.hstack([bound_group_rates(s[is_pixel], is_flipped) for s in scores])
    return float((groups[1] + groups[2]).min()), groups


def _bound_speck_rate(sample: Int8Array, ink_scores: Int8Array, rate: float) -> float:
    """Bound the speck rate, in groups no purer than blank paper with that `rate`."""
    # The floors keep a clean strip inside a tile from forming a group by itself.
    scores = [
        _count_opposite(sample, -1, *shape).clip(int(rate * math.prod(shape)))
        for shape in GAP_WINDOWS + LINE_WINDOWS
    ]
    predicted = PREDICTION_LEVEL_COUNT - 1 - ink_scores
    cumulative_counts = np.bincount(predicted[sample != 0]).cumsum()
    quartile = int(np.searchsorted(cumulative_counts, cumulative_counts[-1] / 4))
    scores.append(predicted.clip(quartile))
    for side in 3, 5:  # in dither, the purest paper is close to a dot
        is_close = _count_opposite(sample, -1, side, side) > 0
        scores.append(np.where(is_close, scores[0], np.int8(49)))
    return _bound_flip_rate(sample, -1, scores)[0]


def _are_holes_repelled(
    y: Int8Array, adjacent: Int8Array, ring: Int8Array, rate: float
) -> bool:
    """Return whether holes in solid ink avoid each other, as a halftone's dots do."""
    is_solid = (ring <= round(RING_SIZE * rate) + 1) & (y != 0)
    holes, is_adjacent = y[is_solid] < 0, adjacent[is_solid] > 0
    # Independent flips fall on the adjacent pixels in proportion to their number.
    share = is_adjacent.sum() / max(1, is_adjacent.size)
    expected = share * holes.sum()
    deficit = (1 - RESTORE_SETTINGS.rate_tolerance) * expected - holes[
        is_adjacent
    ].sum()
    return bool(deficit > 2 * math.sqrt(2 * expected * (1 - share)))


def _estimate_hole_rate(
    sample: Int8Array, ink_scores: Int8Array, speck_rate: float
) -> float:
    """Return the hole rate. It exceeds `speck_rate` only if much ink has that rate."""
    settings = RESTORE_SETTINGS
    scores = [_count_opposite(sample, +1, *shape) for shape in GAP_WINDOWS]
    near, far = _count_opposite(sample, +1, 3, 3), scores[0]
    scores += [ink_scores, 25 * near.clip(0, 3) + far // 2]
    # Only ink near flat paper counts: the dark areas of a halftone look like holes.
    is_flat = _sum_window(sample, 7, 7) <= 2 * round(49 * speck_rate) - 49
    side = 2 * settings.max_paper_distance + 1
    near_paper = sample * _sum_window(is_flat, side, side)
    bound, (sizes, rates, errors) = _bound_flip_rate(near_paper, +1, scores)
    # Of the groups that nearly attain the bound, the largest gives the estimate.
    flips = sizes * rates * (rates + errors <= (1 + settings.rate_tolerance) * bound)
    best = flips.argmax()
    rate = float(rates[best]) if flips[best] >= settings.min_flip_count else bound
    # Thin strokes are hard to predict, which inflates the estimate.
    ink_count = np.count_nonzero(near_paper > 0)
    plateau_fraction = sizes[best] / max(1, ink_count)
    min_rate, max_rate = settings.hole_rate_range
    is_solid = (
        2 * np.count_nonzero((near_paper > 0) & (far <= 49 * rate + 2)) > ink_count
    )
    min_ratio = settings.min_hole_ratios[int(is_solid)]
    # Enclosed paper in excess of the rate is a pattern, or the counters of letters.
    enclosed = sample[near <= 1]
    max_enclosed_rate = min(0.5, settings.max_enclosed_ratio * rate)
    is_proven = (
        plateau_fraction >= settings.min_hole_plateau_fraction
        and flips[best] * plateau_fraction >= settings.min_hole_evidence
        and max(min_rate, min_ratio * speck_rate) < rate < max_rate
        and np.sum(enclosed < 0) <= max_enclosed_rate * np.count_nonzero(enclosed)
        and _bound_flip_rate(sample, +1, scores)[0]
        >= (1 - settings.rate_tolerance) * rate
        and not _are_holes_repelled(sample, near, far - near, rate)
    )
    return min(rate, bound, 1.0 if is_proven else speck_rate)


def _estimate_holes_alone(y: Int8Array, tile_grid: tuple[int, ...]) -> _Noise | None:
    """Return the noise of an image that has holes in its ink and few specks, if so."""
    sample = _sample_tiles(y, np.ones(tile_grid, bool))
    ink_count = _count_opposite(sample, -1, 3, 1) + _count_opposite(sample, -1, 1, 3)
    if (
        np.count_nonzero((ink_count >= 3) & (sample < 0))
        < RESTORE_SETTINGS.min_flip_count
    ):
        return None
    ink_scores = _score_by_prediction(sample)
    speck_rate = _bound_speck_rate(sample, ink_scores, 0)
    hole_rate = _estimate_hole_rate(sample, ink_scores, speck_rate)
    if hole_rate <= speck_rate:
        return None
    return _Noise(speck_rate, hole_rate, np.ones(tile_grid), sample)


def _estimate_noise(y: Int8Array) -> _Noise | str:
    """Return the noise of y, or the reason why there is no evidence of any."""
    settings, counts = RESTORE_SETTINGS, _count_contexts(y)
    reasons, max_rate = [], 1.0
    for plateau in _generate_plateaus(counts):
        if plateau.rate > max_rate:
            continue
        if reason := _find_count_conflict(counts, plateau):
            reasons.append(reason)
            continue
        sample = _sample_tiles(y, plateau.sample_tiles)
        ink_scores, rate = _score_by_prediction(sample), float(plateau.rate)
        max_rate = (
            _bound_speck_rate(sample, ink_scores, rate) / settings.min_bound_ratio
        )
        if rate <= max_rate:
            hole_rate = _estimate_hole_rate(sample, ink_scores, rate)
            return _Noise(rate, hole_rate, plateau.relative_rates, sample)
        reasons.append(PATTERN_REASON)
    empty_ring = counts[:, :, 0].sum(axis=(0, 1))
    min_dust_count = max(
        settings.min_flip_count, settings.min_dust_rate * empty_ring.sum()
    )
    reasons.append(
        CLUSTER_REASON if empty_ring[1:, 1].sum() > min_dust_count else NO_NOISE_REASON
    )
    return _estimate_holes_alone(y, counts.shape[:2]) or reasons[0]


# --------------------------------------------------------------------------------------
# Chapter 7. Inference, the local test, and restore
# --------------------------------------------------------------------------------------


# region: learned_mean_field
def run_learned_mean_field(b: Array, weights: Array, sweep_count: int) -> Array:
    """Return the means after `sweep_count` sweeps of mu = tanh(weights @ phi + b)."""
    padded = np.pad(np.sign(b), RADIUS)
    mu = padded[RADIUS:-RADIUS, RADIUS:-RADIUS]
    rows, columns = b.shape
    shifted = [padded[RADIUS + r :, RADIUS + c :][:rows, :columns] for r, c in WINDOW]
    for _ in range(sweep_count):
        for top, left in product(range(4), repeat=2):
            sites = np.s_[top::4, left::4]  # no two of these are neighbours
            phi = compute_features([neighbor[sites] for neighbor in shifted])
            mu[sites] = np.tanh(np.tensordot(weights, phi, 1) + b[sites])
    return mu


# endregion


MEAN_SCALE = 12  # the most for which phi fits in int16: 16 cliques * 12**3 < 2**15
FEATURE_DEGREES = np.array([0, *[1] * PAIR_COUNT, *(len(s) - 1 for s in CLIQUE_SHAPES)])


def _run_rounded_sweeps(
    layout: ColorLayout, y: Int8Array, weights: Float32Array, unary: Float32Array
) -> tuple[Int8Array, Float32Array]:
    """Sweep all sites with means rounded to -1, 0 or +1, so that phi fits in int8.

    `unary` holds b for observed ink and paper. Return the planes of mu and of a.
    """
    max_field = abs(weights) @ compute_features([np.ones(1)] * len(WINDOW))[:, 0]
    scale = 2**14 / (max_field + abs(unary).max())  # a * scale fits in int16
    integer_weights = np.rint(scale * weights).astype(np.int16)
    ink_field, paper_field = np.rint(scale * unary).astype(np.int16)
    threshold = round(scale * math.atanh(0.5))
    mu, field = y.copy(), np.zeros(y.shape, np.int16)
    for _ in range(RESTORE_SETTINGS.rounded_sweep_count):
        for color in range(layout.color_count):
            neighbors = layout.get_neighbors(mu, color)
            for chunk in _split_chunks(layout.length, CHUNK_SIZE):
                spins, means, a = (
                    layout.get_plane(p, color)[chunk] for p in (y, mu, field)
                )
                phi = compute_features([neighbor[chunk] for neighbor in neighbors])
                np.einsum("k,kn", integer_weights, phi, out=a)
                a += (spins > 0) * ink_field + (spins < 0) * paper_field
                a *= spins != 0
                np.subtract((a > threshold).view(np.int8), a < -threshold, out=means)
    return mu, field * np.float32(1 / scale)


def _infer_local_field(
    y: Int8Array, weights: Float32Array, unary: Float32Array
) -> Float32Array:
    """Return a = weights @ phi + b, near the fixed point of run_learned_mean_field."""
    layout = build_layout(y.shape, WINDOW)
    y = layout.split_image(y)
    mu, field = _run_rounded_sweeps(layout, y, weights, unary)
    # The remaining sweeps update only the uncertain sites, with mu in fixed point.
    mu *= MEAN_SCALE
    scaled_weights = (weights / MEAN_SCALE**FEATURE_DEGREES).astype(np.float32)
    max_fields = RESTORE_SETTINGS.max_uncertain_fields
    colors = []
    for color in range(layout.color_count):
        spins, means, a = (layout.get_plane(p, color) for p in (y, mu, field))
        sites = np.flatnonzero((abs(a) < max(max_fields)) & (spins != 0))
        means[sites] = np.rint(MEAN_SCALE * np.tanh(a[sites]))
        colors.append((layout.get_neighbors(mu, color), spins, means, a, sites))
    for max_field, (neighbors, spins, means, a, sites) in product(max_fields, colors):
        uncertain = sites.compress(abs(a[sites]) < max_field)
        for chunk in _split_chunks(len(uncertain), CHUNK_SIZE // 4):
            index = uncertain[chunk]
            values = np.array([_gather(n, index) for n in neighbors], np.int16)
            new = scaled_weights @ compute_features(list(values)).astype(np.float32)
            a[index] = new = new + np.where(spins[index] > 0, *unary)
            means[index] = np.rint(MEAN_SCALE * np.tanh(new))
    return _join_planes(layout, field, np.float32)


# region: local_test
def find_trusted_tiles(
    changes: Array, expected: Array, settings: RestoreSettings
) -> NDArray[np.bool_]:
    """Decide in which tiles the noise explains the count of changed pixels."""
    low, high = settings.change_ratios
    # Half the log-likelihood ratio of Poisson(low * E) to Poisson(high * E).
    b = ((high - low) * expected - changes * np.log(high / low)) / 2
    b += settings.trust_bias
    mu = np.zeros(b.shape)
    for _ in range(settings.trust_sweep_count):  # damped mean field over the tiles
        mu = (mu + np.tanh(settings.trust_coupling * sum_neighbors(mu) + b)) / 2
    return mu > 0


# endregion


def _sum_tiles(mask: NDArray[np.bool_], size: int) -> Array:
    rows, columns = mask.shape
    strips = np.zeros((math.ceil(rows / size), columns), np.uint8)
    for offset in range(size):
        lines = mask[offset::size]
        strips[: len(lines)] += lines.view(np.uint8)
    return np.add.reduceat(
        strips, range(0, columns, size), axis=1, dtype=np.int16
    ).astype(float)


def _expand_tiles(
    tiles: NDArray[Any], size: int, shape: tuple[int, ...]
) -> NDArray[Any]:
    return tiles.repeat(size, axis=1)[:, : shape[1]].repeat(size, axis=0)[: shape[0]]


def _find_trusted_pixels(
    y: Int8Array, field: Float32Array, unary: Float32Array, noise: _Noise
) -> NDArray[np.bool_]:
    """Return the pixels at which the local test accepts the prior."""
    settings, size = RESTORE_SETTINGS, RESTORE_SETTINGS.test_tile_size
    is_ink = field >= 0
    is_changed = is_ink != (y > 0)
    # The prior decides a pixel if the opposite observation would give the same sign.
    is_decided = is_changed | (abs(field) > unary[0] - unary[1])
    # A prior can be right on flat areas and wrong near edges: test each by itself.
    ink_count = _sum_window(is_ink.view(np.int8), 5, 5) - is_ink
    is_flat = (ink_count == 0) | (ink_count == 24)
    is_trusted = np.zeros(y.shape, bool)
    for group in is_flat, ~is_flat:
        changes = _sum_tiles(is_changed & group, size)
        decided = is_decided & group
        expected = noise.speck_rate * _sum_tiles(decided & ~is_ink, size)
        expected += noise.hole_rate * _sum_tiles(decided & is_ink, size)
        expected *= _expand_tiles(
            noise.relative_rates, settings.tile_size // size, expected.shape
        )
        tiles = find_trusted_tiles(changes, expected, settings)
        is_trusted |= group & _expand_tiles(tiles, size, y.shape)
    return is_trusted


@dataclass(frozen=True, eq=False)
class Restoration:
    """The result of :func:`restore`. A spin of +1 is the higher of the image's levels.

    Attributes
    ----------
    image : ndarray
        The restored image, in the input's dtype and levels.
    means : ndarray of float32
        Mean-field means in [-1, 1]; exactly -1 or +1 where the input was kept.
    flip_rates : tuple of float
        The rates from low to high and from high to low, in the noisy region. Both are
        0 if the image was left alone.
    bias : float
        The learned weight of a single site.
    couplings : ndarray
        The learned 7x7 couplings between a site and its neighbours.
    clique_weights : ndarray
        One learned weight for each of `CLIQUE_SHAPES`.
    skip_reason : str or None
        Why the image was left alone, as an English clause; None if it was restored.
    trusted : ndarray of bool
        True where the result comes from the model, and False where the input was kept.
    """

    image: NDArray[Any]
    means: Float32Array
    flip_rates: tuple[float, float]
    bias: float
    couplings: Array
    clique_weights: Array
    skip_reason: str | None
    trusted: NDArray[np.bool_]


def _unpack_weights(weights: Float32Array, ink: int) -> tuple[float, Array, Array]:
    """Return the bias, couplings and clique weights, if the spin of ink is `ink`."""
    bias, pairs, larger = np.split(weights.astype(float), [1, 1 + PAIR_COUNT])
    couplings = np.concatenate([pairs, [0], pairs[::-1]]).reshape(2 * RADIUS + 1, -1)
    signs = np.array([ink ** len(shape) for shape in CLIQUE_SHAPES])
    return ink * bias.item(), couplings, signs * larger


def _find_content(is_high: NDArray[np.bool_]) -> tuple[slice, slice]:
    """Return the rows and columns inside the constant borders, which have no flips."""
    top, left, block = 0, 0, is_high
    for _ in range(2):  # a second pass removes a frame inside a margin
        rows = np.flatnonzero(block.any(axis=1) & ~block.all(axis=1))
        if not rows.size:
            return slice(0), slice(0)
        top, block = top + int(rows[0]), block[rows[0] : rows[-1] + 1]
        columns = np.flatnonzero(block.any(axis=0) & ~block.all(axis=0))
        if not columns.size:
            return slice(0), slice(0)
        left, block = left + int(columns[0]), block[:, columns[0] : columns[-1] + 1]
    return slice(top, top + block.shape[0]), slice(left, left + block.shape[1])


RESTORE_MAX_PIXELS = 100_000_000  # an A3 page at 600 dpi has 70 million
RESTORE_MIN_SIDE = 8  # a thinner image has no room for the window


def restore(image: ArrayLike) -> Restoration:
    """Remove random pixel flips from a two-level image, with a prior learned from it.

    The noise is estimated by region. The input is kept wherever the noise does not
    explain the changes, as in halftones, small print and clean margins.

    Parameters
    ----------
    image : array_like
        A 2-D array with at most two distinct values.

    Returns
    -------
    Restoration
        The restored image and the learned model. Without evidence of noise the image
        is unchanged, and `skip_reason` gives the cause.

    Raises
    ------
    ValueError
        If `image` is not a finite 2-D array of at most two levels, or has more than
        `RESTORE_MAX_PIXELS` pixels.

    Notes
    -----
    Derived in :ref:`sec-restore`.

    References
    ----------
    T. Weissman, E. Ordentlich, G. Seroussi, S. Verdu and M. J. Weinberger, "Universal
    discrete denoising: known channel", IEEE Trans. Information Theory 51, 2005.
    """
    if math.prod(np.shape(image)) > RESTORE_MAX_PIXELS:
        raise ValueError(
            f"image must have at most {RESTORE_MAX_PIXELS} pixels, got "
            f"{math.prod(np.shape(image))}: split it into parts"
        )
    is_high, pixels = _find_high_level(image), np.asarray(image)
    content = _find_content(is_high)
    # Paper is the more frequent level, or on a tie that of the first pixel, so an image
    # and its negative give the same y.
    excess = 2 * np.count_nonzero(is_high[content]) - is_high[content].size
    ink = -1 if excess > 0 or (excess == 0 and is_high[0, 0]) else 1
    spins = 2 * is_high.astype(np.int8) - 1
    y = spins[content] * ink
    noise = _estimate_noise(y) if min(y.shape) >= RESTORE_MIN_SIDE else NO_NOISE_REASON
    if min(pixels.shape) < RESTORE_MIN_SIDE:
        noise = f"a side is shorter than {RESTORE_MIN_SIDE} pixels"
    trusted = np.zeros(pixels.shape, bool)
    if isinstance(noise, str):
        prior = _unpack_weights(np.zeros(WEIGHT_COUNT, np.float32), 1)
        return Restoration(
            pixels.copy(), spins.astype(np.float32), (0.0, 0.0), *prior, noise, trusted
        )
    rates = noise.speck_rate, noise.hole_rate
    weights = learn_weights(compute_flip_field(noise.sample, *rates), RESTORE_SETTINGS)
    unary = compute_flip_field(np.array([1, -1], np.int8), *rates)
    field = _infer_local_field(y, weights, unary)
    trusted[content] = _find_trusted_pixels(y, field, unary, noise)
    field *= ink
    means = spins.astype(np.float32)
    np.copyto(means[content], np.tanh(field, out=field), where=trusted[content])
    del field
    # The sign bit decides a zero, so that the negative image gives the negative result.
    levels = np.array([pixels.max(), pixels.min()], pixels.dtype)
    restored = np.where(np.signbit(means), levels[1:], levels[:1])
    flip_rates = rates if ink == 1 else (rates[1], rates[0])
    return Restoration(
        restored, means, flip_rates, *_unpack_weights(weights, ink), None, trusted
    )


# --------------------------------------------------------------------------------------
# Chapter 8. Real pages
# --------------------------------------------------------------------------------------

# J_ij of the vertical edges, shape (rows - 1, columns), and of the horizontal edges,
# shape (rows, columns - 1). Either may be a scalar.
type Couplings = tuple[Array | float, Array | float]


# region: otsu
def compute_otsu_threshold(grey: Array) -> int:
    """Return the least t that best separates levels <= t from levels > t (0 to 255)."""
    counts = np.bincount(grey.astype(int).ravel(), minlength=256)
    sums = counts * np.arange(256)
    scores = np.zeros(256)
    for t in range(255):
        n_0, n_1 = counts[: t + 1].sum(), counts[t + 1 :].sum()
        if n_0 and n_1:
            m_0, m_1 = sums[: t + 1].sum() / n_0, sums[t + 1 :].sum() / n_1
            scores[t] = n_0 * n_1 * (m_0 - m_1) ** 2
    return int(scores.argmax())


# endregion


# region: sauvola
def compute_sauvola_threshold(grey: Array, window_size: int, k: float) -> Array:
    """Return t_i = m_i (1 - k (1 - s_i / 128)), from the local mean and deviation."""
    from scipy.ndimage import uniform_filter

    m: Array = uniform_filter(grey, window_size, mode="mirror")
    variance = uniform_filter(grey**2, window_size, mode="mirror") - m**2
    s: Array = np.sqrt(variance.clip(0))  # rounding can make the variance negative
    return m * (1 - k * (1 - s / 128))


# endregion


# region: f_measure
def compute_f_measure(estimate: NDArray[Any], clean: NDArray[Any]) -> float:
    """Return the F-measure of the ink, in percent. Positive values are ink."""
    common_count = np.count_nonzero((estimate > 0) & (clean > 0))
    total_count = np.count_nonzero(estimate > 0) + np.count_nonzero(clean > 0)
    return float(200 * common_count / total_count) if total_count else 100.0


# endregion


# region: crf_terms
def compute_darkness(grey: Array, window_size: int) -> Array:
    """Return d_i = 1 - y_i / background_i, which is near 0 on paper."""
    from scipy.ndimage import gaussian_filter, grey_closing

    background: Array = grey_closing(gaussian_filter(grey, 1), window_size)
    return 1 - grey / background.clip(1)


def compute_contrast_couplings(darkness: Array, J: float, scale: float) -> Couplings:
    """Return J_ij = J exp(-(d_i - d_j)^2 / (2 scale^2)) for every edge."""
    from scipy.ndimage import gaussian_filter

    d = gaussian_filter(darkness, 1)  # without the blur, grain would count as edges
    vertical = J * np.exp(-((np.diff(d, axis=0) / scale) ** 2) / 2)
    horizontal = J * np.exp(-((np.diff(d, axis=1) / scale) ** 2) / 2)
    return vertical, horizontal


# endregion


# region: crf_cut
def solve_crf_min_cut(unary: Array, couplings: Couplings) -> Array:
    """Return spins of least energy, with each term rounded to a multiple of 0.001."""
    terms: list[Any] = [unary, *couplings]
    capacities = [np.rint(1000 * term).astype(np.int32) for term in terms]
    return find_min_cut(build_cut_graph(*capacities)).reshape(unary.shape)


# endregion


# region: logistic_field
def extract_patches(darkness: Array, radius: int) -> Array:
    """Return phi_i for every site: the values in its square window, then a 1."""
    size = 2 * radius + 1
    windows = sliding_window_view(np.pad(darkness, radius, "reflect"), (size, size))
    patches = windows.reshape(*darkness.shape, size * size)
    return np.dstack([patches, np.ones(darkness.shape)])


def fit_logistic_field(phi: Array, x: Array, step_count: int = 12) -> Array:
    """Maximise sum_i ln p(x_i | phi_i) - |w|^2 / 2 by Newton's method."""
    w = np.zeros(phi.shape[1])
    for _ in range(step_count):
        mu = np.tanh(phi @ w)
        gradient = phi.T @ (x - mu) - w
        curvature = (phi.T * (1 - mu**2)) @ phi + np.eye(len(w))
        w += np.linalg.solve(curvature, gradient)
    return w


# endregion


# region: crf_layer
def compute_crf_field(mu: Array, unary: Array, couplings: Couplings) -> Array:
    """Return a_i = b_i + sum_j J_ij mu_j for all sites."""
    vertical, horizontal = couplings
    a = unary.copy()
    a[1:] += vertical * mu[:-1]
    a[:-1] += vertical * mu[1:]
    a[:, 1:] += horizontal * mu[:, :-1]
    a[:, :-1] += horizontal * mu[:, 1:]
    return a


def run_crf_mean_field(unary: Array, couplings: Couplings, sweep_count: int) -> Array:
    """Return the means after `sweep_count` checkerboard sweeps from tanh(unary)."""
    is_even = np.arange(len(unary))[:, None] % 2 == np.arange(unary.shape[1]) % 2
    mu = np.tanh(unary)
    for is_updated in [is_even, ~is_even] * sweep_count:
        mu = np.where(is_updated, np.tanh(compute_crf_field(mu, unary, couplings)), mu)
    return mu


# endregion


# --------------------------------------------------------------------------------------
# Chapter 9. Factor graphs, Potts and Gaussian fields, and the dense CRF
# --------------------------------------------------------------------------------------


# region: factors
# A scope, which lists some variables, and a table with one axis for each of them.
type Factor = tuple[tuple[int, ...], Array]


def contract_factor(factor: Factor, vectors: Mapping[int, Array]) -> Array:
    """Multiply the table by vectors[j](x_j) and sum over x_j, for each j given."""
    scope, table = factor
    for axis, j in reversed(list(enumerate(scope))):
        if j in vectors:
            table = np.tensordot(table, vectors[j], (axis, 0))
    return table


# endregion


# region: elimination_width
def compute_elimination_width(
    scopes: Iterable[Iterable[int]], order: Iterable[int]
) -> int:
    """The most variables in any table that elimination in this order creates."""
    tables, width = [set(scope) for scope in scopes], 0
    for i in order:
        merged = {j for scope in tables if i in scope for j in scope} - {i}
        tables = [scope for scope in tables if i not in scope] + [merged]
        width = max(width, len(merged))
    return width


# endregion


# region: sum_product
def run_sum_product(factors: Sequence[Factor]) -> dict[int, Array]:
    """The marginal of each variable of a factor graph without cycles."""
    sizes = {i: table.shape[k] for scope, table in factors for k, i in enumerate(scope)}
    adjacent: dict[int, list[int]] = {i: [] for i in sizes}
    for c, (scope, _) in enumerate(factors):
        for i in scope:
            adjacent[i].append(c)

    def multiply_messages(i: int, excluded: int | None = None) -> Array:  # n_{i->c}
        n = np.full(sizes[i], 1 / sizes[i])
        for c in adjacent[i]:
            if c != excluded:
                n *= send_message(c, i)
                n /= n.sum()
        return n

    @cache  # each message is computed once
    def send_message(c: int, i: int) -> Array:  # m_{c->i}
        scope, _ = factors[c]
        incoming = {j: multiply_messages(j, excluded=c) for j in scope if j != i}
        return contract_factor(factors[c], incoming)

    return {i: multiply_messages(i) for i in sizes}


# endregion


# region: general_update
def apply_softmax(a: Array) -> Array:
    """exp(a), normalised along the last axis."""
    weights: Array = np.exp(a - a.max(axis=-1, keepdims=True))  # cannot overflow
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def update_marginal(factors: Sequence[Factor], q: Mapping[int, Array], i: int) -> Array:
    """ln q_i = sum_c <ln psi_c> + const, averaging over the other variables."""
    log_q = np.zeros(len(q[i]))
    for scope, table in factors:
        if i in scope:
            others = {j: q[j] for j in scope if j != i}
            log_q += contract_factor((scope, np.log(table)), others)
    return apply_softmax(log_q)


# endregion


# region: gaussian_sweep
def sweep_gaussian_field(mu: Array, precision: Array, b: Array) -> Array:
    """mu_i = (b_i - sum_{j != i} Lambda_ij mu_j) / Lambda_ii, for each i in turn."""
    mu = mu.copy()
    for i, row in enumerate(precision):
        others = row @ mu - row[i] * mu[i]
        mu[i] = (b[i] - others) / row[i]
    return mu


# endregion


# region: potts_sweep
def sum_neighbor_marginals(q: Array) -> Array:
    """sum_{j in N(i)} q_j(l), on a grid of any dimension with the labels last."""
    total = np.zeros_like(q)
    for axis in range(q.ndim - 1):
        source, target = q.swapaxes(0, axis), total.swapaxes(0, axis)
        target[1:] += source[:-1]
        target[:-1] += source[1:]
    return total


def sweep_potts_field(q: Array, log_p: Array, coupling: float) -> Array:
    """q_i = softmax(ln p_i + coupling sum_j q_j), in checkerboard order."""
    parity = sum(np.indices((*q.shape[:-1], 1), sparse=True)) % 2
    for color in (0, 1):
        a = log_p + coupling * sum_neighbor_marginals(q)
        q = np.where(parity == color, apply_softmax(a), q)
    return q


# endregion


# region: dense_crf
def build_kernel_matrix(features: Array) -> Array:
    """k_ij = exp(-|f_i - f_j|^2 / 2), divided by sqrt(s_i s_j) with s = row sums."""
    k = np.ones((len(features), len(features)))
    for f in features.T:
        k *= np.exp(-((f[:, None] - f) ** 2) / 2)
    s = k.sum(axis=1)
    k /= np.sqrt(np.outer(s, s))
    return k


def run_dense_mean_field(p: Array, couplings: Array, iteration_count: int) -> Array:
    """q_i = softmax(ln p_i + sum_j K_ij q_j), for all N rows of p at once: O(N^2)."""
    q = p
    for _ in range(iteration_count):
        q = apply_softmax(np.log(p) + couplings @ q)
    return q


# endregion

MAX_LABEL_SITES = 50_000_000
MAX_LABEL_VALUES = 2**28  # sites x labels: 12 megapixels with 21 labels
MAX_LATTICE_VALUES = 2**29  # lattice vertices x (labels + 16 words of indices)
MAX_GUIDE_SIDE = 2**16  # float32 lattice coordinates keep 2 decimals up to here
MAX_PAIRWISE_WEIGHT = 1e6
MIN_KERNEL_SIGMA = 0.5


@dataclass(frozen=True, eq=False)
class LabelEstimate:
    """The result of `smooth_labels` and `refine_labels`.

    Attributes
    ----------
    labels : ndarray of int
        The most probable label of each site. A tie goes to the lowest label.
    probabilities : ndarray
        The mean-field marginals, with the labels on the last axis.
    sweeps : int
        How many times each site was updated.
    converged : bool or None
        Whether the last sweep changed every probability by less than `tol`. None for
        `refine_labels`, which runs a fixed number of iterations.
    """

    labels: IndexArray
    probabilities: NDArray[np.floating]
    sweeps: int
    converged: bool | None


def _validate_label_layout(
    probabilities: ArrayLike, dimensions: tuple[int, ...]
) -> NDArray[Any]:
    """Check the dtype, shape and size, without copying an array."""
    shape = np.shape(probabilities)
    if len(shape) - 1 not in dimensions or 0 in shape or shape[-1] < 2:
        grid = " or ".join(f"{count}-D" for count in dimensions)
        raise ValueError(
            f"probabilities must be a non-empty {grid} grid with 2 or more labels on "
            f"an extra last axis, got shape {shape}: remove any batch axis, and "
            "pass a foreground map p as np.stack([1 - p, p], axis=-1)"
        )
    if math.prod(shape[:-1]) > MAX_LABEL_SITES or math.prod(shape) > MAX_LABEL_VALUES:
        raise ValueError(
            f"probabilities of shape {shape} exceeds the limit of "
            f"{MAX_LABEL_SITES:,} sites and {MAX_LABEL_VALUES:,} values: downscale it, "
            "drop unused labels, or check that the labels are on the last axis"
        )
    array = _validate_real_array(probabilities, "probabilities")

    def sums_to_one(values: NDArray[Any], axis: int) -> bool:
        with np.errstate(over="ignore"):
            return np.allclose(values.sum(axis, dtype=float), 1, atol=1e-2)

    # If the labels were on the first axis, one site would already sum to 1 there.
    first_site = array[:, 0, 0] if array.ndim == 3 else array[:, 0, 0, 0]
    if (
        len(array) > 1
        and sums_to_one(first_site, 0)
        and sums_to_one(array, 0)
        and not sums_to_one(array, -1)
    ):
        raise ValueError(
            f"probabilities of shape {array.shape} sums to 1 along its first axis, but "
            "the labels must be on the last: pass np.moveaxis(probabilities, 0, -1)"
        )
    return array


def _normalize_probabilities(values: NDArray[Any]) -> NDArray[Any]:
    """Return a (sites, labels) copy whose rows sum to 1, in float32 or wider."""
    dtype = np.result_type(values, np.float32)
    p = values.astype(dtype, order="C").reshape(-1, values.shape[-1])
    if (lowest := p.min()) < 0:
        raise ValueError(
            f"probabilities must be non-negative, got {lowest}: apply softmax to logits"
        )
    with np.errstate(over="ignore"):
        totals = p @ np.ones(p.shape[1], dtype)
    if not np.isfinite(totals).all():
        raise ValueError(f"probabilities overflows {dtype} when summed: normalise it")
    if not totals.all():
        raise ValueError(
            "probabilities is 0 for every label of some site: "
            "give an unlabelled site equal values"
        )
    p /= totals[:, None]
    return p


def _validate_interval(value: float, name: str, low: float, high: float) -> float:
    number = _validate_number(value, name)
    if not low <= number <= high:
        raise ValueError(f"{name} must be in [{low:g}, {high:g}], got {value}")
    return number


def smooth_labels(
    probabilities: ArrayLike,
    coupling: float,
    *,
    tol: float = 1e-3,
    max_sweeps: int = 1000,
) -> LabelEstimate:
    """Smooth label probabilities with a Potts prior on a 2-D or 3-D grid.

    Parameters
    ----------
    probabilities : array_like, shape (rows, columns, labels) or 4-D for a volume
        Non-negative scores, which are normalised at each site. A zero forbids that
        label there. At most 50 million sites and 2**28 values.
    coupling : float
        Each pair of adjacent sites with equal labels adds ``-coupling`` to the energy.
        With two labels it is twice the Ising model's ``J``.
    tol : float
        Stop after a sweep that changes every probability by less than this.
    max_sweeps : int
        Stop, with a ``RuntimeWarning``, after this many sweeps.

    Returns
    -------
    LabelEstimate
        The labels and their float64 marginals.

    Raises
    ------
    ValueError
        If `probabilities` has the wrong layout, is too large, or has a negative,
        non-finite or all-zero site, or if a parameter is out of range.

    Notes
    -----
    Derived in :ref:`sec-potts`. Sweeps start from `probabilities` and use the
    checkerboard order, so the free energy never increases.
    """
    array = _validate_label_layout(probabilities, (2, 3))
    limit = MAX_PAIRWISE_WEIGHT
    coupling = _validate_interval(coupling, "coupling", -limit, limit)
    tol = _validate_tolerance(tol)
    max_sweeps = _validate_count(max_sweeps, "max_sweeps")
    # One contiguous plane per label: NumPy reduces a short last axis slowly.
    q: Array = _normalize_probabilities(array.astype(float, copy=False))
    q = np.moveaxis(q.T.copy().reshape(-1, *array.shape[:-1]), 0, -1)
    with np.errstate(divide="ignore"):
        log_p = np.log(q)

    def iterate_changes() -> Iterator[float]:
        nonlocal q
        while True:
            previous, q = q, sweep_potts_field(q, log_p, coupling)
            yield float(np.abs(q - previous).max())

    sweeps, converged = _run_until_converged(iterate_changes(), tol, max_sweeps)
    q = np.ascontiguousarray(q)
    return LabelEstimate(q.argmax(axis=-1), q, sweeps, converged)


# Both kernels of the dense CRF factor as S B S^T: splat the pixels onto vertices of
# a permutohedral lattice, blur there, and slice back. An iteration handles one tile of
# the image at a time (slice, softmax, splat), so its temporaries stay in the cache.

type _KeyArray = NDArray[np.int64]
type _SparseMatrix = Any  # scipy.sparse.csr_array, which is imported on first use

TILE_VALUE_COUNT = 2**19

# A lattice vertex's key is the dot product of its coordinates with these arbitrary odd
# numbers, modulo 2**64. It is linear, and its high bits serve as a hash.
KEY_MULTIPLIERS = np.array(
    [
        0x9E3779B97F4A7C15,
        0xBF58476D1CE4E5B9,
        0x94D049BB133111EB,
        0xD6E8FEB86659FD93,
        0xC2B2AE3D27D4EB4F,
        0xFF51AFD7ED558CCD,
    ],
    dtype=np.uint64,
).view(np.int64)


def _build_lattice_basis(dimension: int) -> Array:
    """The map from features to coordinates in which the lattice is the integer grid."""
    elevation = np.triu(np.ones((dimension + 1, dimension)))
    index = np.arange(1, dimension + 1)
    elevation[index, index - 1] = -index
    # Orthonormal columns, scaled so that splat, blur and slice add up to variance 1.
    elevation *= np.sqrt(2 / 3 / (index * (index + 1)))
    basis: Array = elevation[:-1] - elevation[-1]
    return basis


def _find_simplices(points: Float32Array) -> tuple[_KeyArray, Float32Array]:
    """The keys and barycentric weights of the d + 1 vertices around each column.

    In lattice coordinates the simplex starts at floor(point) and steps by 1 along each
    axis, in decreasing order of the fractional parts.
    """
    dimension, point_count = points.shape
    corner = np.floor(points)
    # The 3 lowest mantissa bits carry the axis through the sort. A tie, as in column 0,
    # goes to the lower axis.
    tagged = ((points - corner) + np.float32(1)).view(np.int32)
    tagged &= ~7
    tagged |= np.arange(dimension, dtype=np.int32)[::-1, None]
    rows = list(tagged)
    for end in range(dimension - 1, 0, -1):  # a sorting network
        for k in range(end):
            first, second = rows[k : k + 2]
            rows[k : k + 2] = np.maximum(first, second), np.minimum(first, second)
    keys = np.empty((dimension + 1, point_count), np.int64)
    weights = np.empty((point_count, dimension + 1), np.float32)
    multipliers = KEY_MULTIPLIERS[:dimension]
    np.einsum("k,kn->n", multipliers, corner.astype(np.int64), out=keys[0])
    previous: Any = np.float32(2)
    for k, row in enumerate(rows):
        np.add(keys[k], multipliers[::-1].take(row & 7), out=keys[k + 1])
        fraction = (row & ~7).view(np.float32)
        np.subtract(previous, fraction, out=weights[:, k])
        previous = fraction
    np.subtract(previous, 1, out=weights[:, -1])
    return keys, weights


def _index_keys(keys: _KeyArray) -> tuple[_KeyArray, NDArray[np.int32]]:
    """np.unique(keys, return_inverse=True), unsorted: only collisions need a sort."""
    bit_count = max(keys.size.bit_length() - 3, 1)
    slots = (keys.view(np.uint64) >> np.uint64(64 - bit_count)).view(np.int64)
    table = np.empty(2**bit_count, np.int64)
    table[0], table[1:] = -1, 0  # keys that cannot hash to these slots
    sentinels = table.copy()
    table[slots] = keys
    occupied = np.flatnonzero(table != sentinels)
    slot_indices = np.empty(len(table), np.int32)
    slot_indices[occupied] = np.arange(len(occupied))
    inverse = slot_indices.take(slots)
    collisions = np.flatnonzero(table.take(slots) != keys)
    displaced, displaced_inverse = np.unique(keys[collisions], return_inverse=True)
    inverse[collisions] = len(occupied) + displaced_inverse
    return np.concatenate([table[occupied], displaced]), inverse


def _build_blur(keys: _KeyArray, indices: IndexArray, step: np.int64) -> _SparseMatrix:
    """The stencil (1/2, 1, 1/2) along `step`, between the vertices that exist.

    `keys` is sorted, and `indices` holds the matrix row of each key.
    """
    from scipy.sparse import csr_array

    count, targets = len(keys), keys + step
    found = np.searchsorted(keys[:-1], targets)
    matches = np.flatnonzero(keys[found] == targets)
    tails, heads = indices[matches], indices[found[matches]]
    columns = np.full((count, 3), -1, np.int32)
    columns[:, 0], columns[tails, 1], columns[heads, 2] = np.arange(count), heads, tails
    entries = np.flatnonzero(columns >= 0)
    is_diagonal = entries % 3 == 0
    offsets = np.append(np.flatnonzero(is_diagonal), len(entries)).astype(np.int32)
    weights = np.where(is_diagonal, np.float32(1), np.float32(0.5))
    return csr_array((weights, columns.take(entries), offsets), (count, count))


@dataclass(frozen=True, eq=False)
class _Lattice:
    """One Gaussian kernel as S B S^T, with the rows of S grouped by tile."""

    slicers: list[_SparseMatrix]  # S: (the tile's pixels, the tile's vertices)
    vertex_indices: list[IndexArray]  # each tile's vertices among all the vertices
    blurs: list[_SparseMatrix]  # the factors of B

    def blur(self, values: Float32Array) -> Float32Array:
        for factor in self.blurs:
            values = factor @ values
        return values

    def normalize(self) -> None:
        """Divide each row of S by the square root of that pixel's kernel sum."""
        tiles = list(zip(self.slicers, self.vertex_indices, strict=True))
        totals = np.zeros(self.blurs[0].shape[0], np.float32)
        for slicer, indices in tiles:
            totals[indices] += np.ones(slicer.shape[0], np.float32) @ slicer
        totals = self.blur(totals)
        for slicer, indices in tiles:
            slicer.data /= np.sqrt(slicer @ totals[indices]).repeat(len(self.blurs))


def _build_lattice(
    image: NDArray[Any], tiles: Sequence[_Tile], sigmas: Array, label_count: int
) -> _Lattice:
    """Embed the features (column, row, *channels) / sigmas of every pixel."""
    from scipy.sparse import csr_array

    dimension = len(sigmas)
    basis = (_build_lattice_basis(dimension) / sigmas).astype(np.float32)
    slicers, tile_keys, vertex_count = [], [], 0
    for rows, columns in tiles:
        channels = np.moveaxis(image[rows, columns], -1, 0)
        features = np.empty((dimension, *channels.shape[1:]), np.float32)
        features[0] = np.arange(columns.start, columns.stop)
        features[1] = np.arange(rows.start, rows.stop)[:, None]
        features[2:] = channels
        keys, weights = _find_simplices(basis @ features.reshape(dimension, -1))
        unique_keys, inverse = _index_keys(keys.ravel())
        vertex_count += len(unique_keys)
        if vertex_count * (label_count + 16) > MAX_LATTICE_VALUES:
            raise ValueError(
                f"the lattice exceeds the limit of {MAX_LATTICE_VALUES:,} values: "
                "increase the sigmas, or downscale image"
            )
        indices = np.stack(list(inverse.reshape(keys.shape)), axis=1).ravel()
        offsets = np.arange(0, keys.size + 1, len(keys), dtype=np.int32)
        shape = len(weights), len(unique_keys)
        slicers.append(csr_array((weights.ravel(), indices, offsets), shape))
        tile_keys.append(unique_keys)
    keys, ranks = np.unique(np.concatenate(tile_keys), return_inverse=True)
    # Number the vertices tile by tile, so that those of a tile are close in memory.
    positions = np.empty(len(keys), np.intp)
    positions[ranks] = np.arange(len(ranks))
    is_selected = np.zeros(len(ranks), bool)
    is_selected[positions] = True
    numbers = np.cumsum(is_selected)[positions] - 1
    steps = KEY_MULTIPLIERS[:dimension]
    lattice = _Lattice(
        slicers,
        np.split(numbers[ranks], np.cumsum([len(part) for part in tile_keys])[:-1]),
        [_build_blur(keys, numbers, step) for step in (*steps, steps.sum())],
    )
    lattice.normalize()
    return lattice


class _DenseField:
    """The weighted sum of several kernels, with all their vertices in one array."""

    def __init__(self, kernels: Sequence[tuple[float, _Lattice]]) -> None:
        from scipy.sparse import hstack

        self.kernels = kernels
        lattices = [lattice for _, lattice in kernels]
        self.bounds = np.cumsum([0, *(k.blurs[0].shape[0] for k in lattices)])
        self.tiles = []
        for tile in range(len(lattices[0].slicers)):
            # Popping frees each slicer once it has been copied.
            slicer = hstack([lattice.slicers.pop(0) for lattice in lattices], "csr")
            offsets = zip(lattices, self.bounds, strict=False)
            indices = [k.vertex_indices[tile] + offset for k, offset in offsets]
            self.tiles.append((slicer, slicer.T, np.concatenate(indices)))

    def splat_and_blur(self, values: Iterable[Float32Array], size: int) -> Float32Array:
        """weight B S^T x, where `values` yields the `size` columns of x by tile."""
        total = np.zeros((self.bounds[-1], size), np.float32)
        for (_, splatter, indices), x in zip(self.tiles, values, strict=True):
            splatted = splatter @ x
            splatted += total.take(indices, axis=0)
            total[indices] = splatted
        parts = np.split(total, self.bounds[1:-1])
        for (weight, lattice), part in zip(self.kernels, parts, strict=True):
            np.multiply(lattice.blur(part), weight, out=part)
        return total

    def slice(self, vertex_values: Float32Array) -> Iterator[Float32Array]:
        for slicer, _, indices in self.tiles:
            yield slicer @ vertex_values.take(indices, axis=0)


# One tile's probabilities: the column of label 0, and those of the other labels.
type _SplitMarginals = tuple[Float32Array, Float32Array]


def _update_marginals(p: _SplitMarginals, field: Float32Array) -> _SplitMarginals:
    """softmax(ln p + a), given field = a(l) - a(0) for l > 0. Overwrites `field`."""
    first, others = p
    if field.min() > -80 and field.max() < 80:  # exp stays in range without a shift
        np.exp(field, out=field)
        field *= others
        total = first + np.dot(field, np.ones((field.shape[1], 1), np.float32))
        field /= total
        return first / total, field
    with np.errstate(divide="ignore"):
        q = apply_softmax(np.hstack([np.log(first), np.log(others) + field]))
    return q[:, :1].astype(np.float32), q[:, 1:].astype(np.float32)


def _run_lattice_mean_field(
    p: Sequence[_SplitMarginals], field: _DenseField, iteration_count: int
) -> Iterable[_SplitMarginals]:
    """Each tile's marginals, after `iteration_count` synchronous updates."""
    size = p[0][1].shape[1]
    ones = field.splat_and_blur((np.ones_like(first) for first, _ in p), 1)
    q: Iterable[_SplitMarginals] = p
    for _ in range(iteration_count):
        values = field.splat_and_blur((others for _, others in q), size)
        # Marginals sum to 1, so label 0 needs no filtering: subtract its values here.
        values -= ones - np.dot(values, np.ones((size, 1), np.float32))
        # Lazy: the next splat pulls one tile at a time through slice and softmax.
        q = map(_update_marginals, p, field.slice(values), strict=True)
    return q


def _find_top_labels(q: Float32Array) -> IndexArray:
    """q.argmax(axis=1), which is slow on short rows: most have one value above 1/2."""
    is_dominant = (q > 0.501).astype(np.float32)  # the margin exceeds rounding errors
    codes = np.arange(1, q.shape[1] + 1, dtype=np.float32)
    labels: IndexArray = (is_dominant @ codes).astype(np.intp) - 1
    undecided = np.flatnonzero(labels < 0)
    labels[undecided] = q.take(undecided, axis=0).argmax(axis=1)
    return labels


def _validate_guide_image(
    image: ArrayLike, shape: tuple[int, ...]
) -> tuple[NDArray[Any], int]:
    """Return the image as (rows, columns, channels), and the value of white."""
    image_shape = np.shape(image)
    if image_shape[:2] != shape[:2] or image_shape[2:] not in [
        (),
        (1,),
        (2,),
        (3,),
        (4,),
    ]:
        raise ValueError(
            "image must be (rows, columns) or (rows, columns, 1 to 4 channels) and "
            f"probabilities (rows, columns, labels), got {image_shape} and {shape}: "
            "move a leading channel or label axis with np.moveaxis(array, 0, -1)"
        )
    if max(shape[:2]) > MAX_GUIDE_SIDE:
        raise ValueError(
            f"image of shape {image_shape} exceeds the limit of {MAX_GUIDE_SIDE:,} "
            "pixels a side"
        )
    pixels = _validate_real_array(image, "image")
    is_uint16 = pixels.dtype.kind == "u" and pixels.itemsize == 2
    white = 1 if pixels.dtype.kind in "bf" else 65535 if is_uint16 else 255
    low, high = pixels.min(), pixels.max()
    if not -1e-3 <= float(low) <= float(high) <= white + 1e-3:  # allow for rounding
        raise ValueError(
            f"image of dtype {pixels.dtype} must be in [0, {white}], got [{low}, "
            f"{high}]: rescale it, or convert levels from 0 to 255 to uint8"
        )
    return np.atleast_3d(pixels), white


def refine_labels(
    probabilities: ArrayLike,
    image: ArrayLike,
    *,
    iteration_count: int = 5,
    spatial_sigma: float = 3.0,
    spatial_weight: float = 3.0,
    bilateral_sigma: float = 80.0,
    color_sigma: float = 13.0,
    bilateral_weight: float = 10.0,
) -> LabelEstimate:
    """Align label probabilities with the edges of an image, using a dense CRF.

    Parameters
    ----------
    probabilities : array_like, shape (rows, columns, labels)
        Non-negative scores, which are normalised at each pixel. A zero forbids that
        label there. At most 50 million pixels and 2**28 values.
    image : array_like, shape (rows, columns) or (rows, columns, channels)
        Up to 4 channels, and 65,536 pixels a side. White is 1 for floats and booleans,
        65535 for uint16, and 255 for other integers.
    iteration_count : int
        The number of synchronous mean-field updates.
    spatial_sigma, spatial_weight : float
        The width in pixels, and the weight, of the kernel that ignores colour.
    bilateral_sigma, color_sigma, bilateral_weight : float
        The widths in pixels and in levels out of 255, and the weight, of the kernel
        that links pixels of similar colour. A weight of 0 turns a kernel off. Every
        sigma must be at least 0.5.

    Returns
    -------
    LabelEstimate
        The labels and their float32 marginals.

    Raises
    ------
    ValueError
        If an array has the wrong layout or range or is too large, if a pixel's
        probabilities are all zero, or if a parameter is out of range.

    Notes
    -----
    Derived in :ref:`sec-dense-crf`. The kernels are normalised symmetrically and
    include each pixel itself. Time and memory are linear in the pixel count.

    References
    ----------
    P. Krähenbühl and V. Koltun, "Efficient inference in fully connected CRFs with
    Gaussian edge potentials", NIPS 2011.

    A. Adams, J. Baek and M. A. Davis, "Fast high-dimensional filtering using the
    permutohedral lattice", Computer Graphics Forum 29, 2010.
    """
    array = _validate_label_layout(probabilities, (2,))
    pixels, white = _validate_guide_image(image, array.shape)
    iteration_count = _validate_count(iteration_count, "iteration_count")
    spatial_sigma, bilateral_sigma, color_sigma = (
        _validate_interval(value, name, MIN_KERNEL_SIGMA, math.inf)
        for name, value in [
            ("spatial_sigma", spatial_sigma),
            ("bilateral_sigma", bilateral_sigma),
            ("color_sigma", color_sigma),
        ]
    )
    spatial_weight, bilateral_weight = (
        _validate_interval(value, name, 0, MAX_PAIRWISE_WEIGHT)
        for name, value in [
            ("spatial_weight", spatial_weight),
            ("bilateral_weight", bilateral_weight),
        ]
    )

    height, width, label_count = array.shape
    tiles = _split_tiles(height, width, TILE_VALUE_COUNT // max(label_count, 12) + 1)
    p = []
    for tile in tiles:
        values = _normalize_probabilities(array[tile])
        p.append((values[:, :1].astype(np.float32), values[:, 1:].astype(np.float32)))

    kernels = []
    if bilateral_weight:
        sigmas = [bilateral_sigma] * 2 + [color_sigma * white / 255] * pixels.shape[2]
        lattice = _build_lattice(pixels, tiles, np.array(sigmas), label_count)
        kernels.append((bilateral_weight, lattice))
    if spatial_weight or not kernels:
        sigmas = [spatial_sigma] * 2
        lattice = _build_lattice(pixels[..., :0], tiles, np.array(sigmas), label_count)
        kernels.append((spatial_weight, lattice))

    results = _run_lattice_mean_field(p, _DenseField(kernels), iteration_count)
    q, labels = np.empty(array.shape, np.float32), np.empty((height, width), np.intp)
    for tile, parts in zip(tiles, results, strict=True):
        values, shape = np.hstack(parts), labels[tile].shape
        q[tile] = values.reshape(*shape, label_count)
        labels[tile] = _find_top_labels(values).reshape(shape)
    return LabelEstimate(labels, q, iteration_count, None)


# --------------------------------------------------------------------------------------
# Chapter 10. From denoising to diffusion
# --------------------------------------------------------------------------------------

type Denoiser = Callable[[Array, float], Array]


# region: draw_spins
def draw_spins(means: Array, rng: np.random.Generator) -> Array:
    """Draw independent spins, each +1 with probability (1 + mean) / 2."""
    return np.where(rng.uniform(-1, 1, means.shape) < means, 1.0, -1.0)


# endregion


# region: reverse_means
def compute_reverse_means(mu: Array, x: Array, step: int, step_count: int) -> Array:
    """Return the means at `step - 1`, given spins x at `step` and clean means mu."""
    r = 1 - step / step_count
    s = 1 - (step - 1) / step_count
    rho = r / s
    return (s * (1 - rho**2) * mu + rho * (1 - s**2) * x) / (1 - r**2)


# endregion


# region: reverse_diffusion
def run_reverse_diffusion(
    predict_means: Denoiser,
    shape: tuple[int, ...],
    step_count: int,
    rng: np.random.Generator,
) -> Array:
    """Start from uniform noise and reverse the forward process, one step at a time."""
    x = draw_spins(np.zeros(shape), rng)
    for step in range(step_count, 0, -1):
        flip_rate = step / (2 * step_count)
        mu = predict_means(x, flip_rate)
        x = draw_spins(compute_reverse_means(mu, x, step, step_count), rng)
    return x


# endregion


# region: exact_denoiser
def compute_exact_means(
    noisy: Array, flip_rate: float, images: Array, p: Array
) -> Array:
    """Return posterior means under a prior that gives `images[n]` probability p[n].

    Each row of `noisy` and of `images` is a flattened image.
    """
    h = np.arctanh(1 - 2 * flip_rate)
    log_weights = np.log(p) + h * noisy @ images.T
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    means: Array = weights @ images / weights.sum(axis=1, keepdims=True)
    return means


# endregion


# region: diffusion_bound
def estimate_diffusion_bound(
    predict_means: Denoiser, clean: Array, step_count: int, rng: np.random.Generator
) -> float:
    """Estimate F >= -ln p(clean), averaged over the rows of `clean`."""
    from scipy.special import rel_entr  # rel_entr(q, p) = q ln(q / p)

    total = 0.0
    for step in range(1, step_count + 1):
        x = draw_spins((1 - step / step_count) * clean, rng)
        mu = predict_means(x, step / (2 * step_count))
        q = (1 + compute_reverse_means(clean, x, step, step_count)) / 2
        p = (1 + compute_reverse_means(mu, x, step, step_count)) / 2
        total += float(np.sum(rel_entr(q, p) + rel_entr(1 - q, 1 - p)))
    return total / len(clean)


# endregion


def _validate_predicted_means(values: Any, noisy: Array, flip_rate: float) -> Array:
    means = np.asarray(values)
    prefix = f"predict_means at flip_rate={flip_rate:g} must return"
    if means.dtype.kind not in "if":
        raise ValueError(f"{prefix} signed real numbers, got dtype {means.dtype}")
    if means.shape != noisy.shape:
        raise ValueError(f"{prefix} shape {noisy.shape}, got {means.shape}")
    # A float32 weighted average of spins can exceed 1 by rounding. NaN fails the test.
    if not (means.min() >= -1 - 1e-4 and means.max() <= 1 + 1e-4):
        raise ValueError(
            f"{prefix} means in [-1, 1], got values from {means.min():g} to "
            f"{means.max():g}: convert a log-odds z with tanh(z / 2)"
        )
    return means.astype(float, copy=False)


def sample_diffusion(
    predict_means: Callable[[Array, float], ArrayLike],
    shape: int | Sequence[int],
    *,
    step_count: int,
    rng: Seed,
) -> Array:
    """Generate spins by reversing a process that flips them independently.

    Parameters
    ----------
    predict_means : callable
        ``predict_means(noisy, flip_rate)`` returns the posterior means of the clean
        spins, in [-1, 1], as an array of `shape`. Convert a probability p of +1 with
        ``2 * p - 1``. It is called once per step, with a new float64 array of spins and
        `flip_rate` falling linearly from 0.5 to ``0.5 / step_count``.
    shape : int or sequence of int
        Shape of the result. To draw a batch, include its size as an axis.
    step_count : int
        Number of reverse steps, at least 1. With exact posterior means, the error of
        the sampled distribution decreases as ``1 / step_count``.
    rng : int or numpy.random.Generator
        Seed or generator.

    Returns
    -------
    numpy.ndarray
        A float64 array of `shape` that holds -1 and +1.

    Raises
    ------
    ValueError
        If `predict_means` is not callable, `shape` or `step_count` is not made of
        positive integers, or a prediction has the wrong shape, dtype or range.

    Notes
    -----
    Derived in :ref:`sec-reverse-step`.

    References
    ----------
    Sohl-Dickstein, Weiss, Maheswaranathan and Ganguli (2015). Deep unsupervised
    learning using nonequilibrium thermodynamics. ICML, 2256-2265.
    """
    if not callable(predict_means):
        raise ValueError(
            f"predict_means must be callable, got {type(predict_means).__name__}"
        )
    lengths: Any = shape if np.iterable(shape) else [shape]
    dimensions = tuple(_validate_count(n, "each entry of shape") for n in lengths)
    step_count = _validate_count(step_count, "step_count")

    def predict_validated_means(noisy: Array, flip_rate: float) -> Array:
        # The copy protects the state from a callback that modifies its argument.
        means = predict_means(noisy.copy(), flip_rate)
        return _validate_predicted_means(means, noisy, flip_rate)

    generator = np.random.default_rng(rng)
    return run_reverse_diffusion(
        predict_validated_means, dimensions, step_count, generator
    )
