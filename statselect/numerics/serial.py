"""Series in time order: how far each value follows the last, and the variance of their sum."""

import numpy as np


def autocorrelation(series: np.ndarray, lag: int = 1) -> np.ndarray:
    """For each column."""
    centred = series - series.mean(axis=0)
    return (centred[lag:] * centred[:-lag]).sum(axis=0) / np.maximum((centred**2).sum(axis=0), 1e-300)


def window_sums(series: np.ndarray, window: int) -> np.ndarray:
    """The sum in each window that holds any of the series, over √window. Their squares give Bartlett's weights."""
    padding = np.zeros((window, *series.shape[1:]))
    running = np.cumsum(np.concatenate([padding, series, padding[1:]]), axis=0)
    return (running[window:] - running[:-window]) / np.sqrt(window)


def newey_west(scores: np.ndarray) -> tuple[np.ndarray, float]:
    """A root of the variance of the sum of the scores, a row for each period, and its degrees of freedom.

    The window is 1.3√T (Lazarus, Lewis, Stock and Watson, 2018), or Andrews' (1991) for the most persistent column if
    that is longer. Scores sum to zero, which biases so long a window down; that is corrected, and its noise gives df.
    """
    periods = len(scores)
    rho = float(np.clip(autocorrelation(scores).max(initial=0), 0, 0.995))
    andrews = 1.1447 * (4 * rho**2 / (1 - rho**2) ** 2 * periods) ** (1 / 3)
    window = int(np.clip(np.ceil(max(1.3 * np.sqrt(periods), andrews)), 1, max(periods // 2, 1)))
    share = window / periods
    return window_sums(scores, window) / np.sqrt(1 - share + share**2 / 3), 1.5 / share


def effective_length(series: np.ndarray) -> float:
    """How many independent values would give as good a mean. A random walk has 10 to 20, however long it is."""
    centred = series - series.mean()
    long_run = float((window_sums(centred, max(len(series) // 8, 2)) ** 2).sum())
    return len(series) * float(centred @ centred) / long_run if long_run else float(len(series))
