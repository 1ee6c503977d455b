"""Running the peers: R's packages, abess and scikit-learn."""

import json
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from measuring import timed

_NOT_INSTALLED = 3
# Starting R and reading the data are not part of a peer's time.
_SECONDS_TO_START = 3


@dataclass(frozen=True)
class Timing:
    seconds: float
    answer: float | None = None
    # If not, the peer was stopped after `seconds`.
    finished: bool = True


def in_r(script: str, frame: pd.DataFrame | None, *arguments: object, limit: float | None = None) -> dict | None:
    """What a script of this folder answers, or None if R or one of its packages is missing. See `common.R`."""
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        if frame is not None:
            _hand_over(frame, Path(folder))
        command = ["Rscript", script, folder, *map(str, arguments)]
        done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=limit)
    if done.returncode not in (0, _NOT_INSTALLED):
        raise RuntimeError(done.stderr)
    return None if done.returncode else json.loads(done.stdout)


def _hand_over(frame: pd.DataFrame, folder: Path) -> None:
    """Floats go as they are, since a large table is slow to write and to read as text."""
    if all(dtype.kind == "f" for dtype in frame.dtypes):
        frame.to_numpy().T.tofile(folder / "data.bin")
        (folder / "names.txt").write_text("\n".join(frame.columns) + "\n")
    else:
        frame.to_csv(folder / "data.csv", index=False)


def data_from_r(name: str) -> pd.DataFrame | None:
    columns = in_r("peers.R", None, name)
    return None if columns is None else pd.DataFrame(columns)


def run_peer(peer: str, frame: pd.DataFrame, number: float, limit: float) -> Timing | None:
    """None if the peer is not installed. `number` is the penalty or the components at which to compare answers."""
    if peer in ("abess", "LassoCV"):
        return _in_python(peer, frame)
    try:
        result = in_r("peers.R", frame, peer, float(number), limit=limit + _SECONDS_TO_START)
    except subprocess.TimeoutExpired:
        return Timing(limit, finished=False)
    return None if result is None else Timing(**result)


def _in_python(peer: str, frame: pd.DataFrame) -> Timing | None:
    if peer == "LassoCV":
        from sklearn.linear_model import LassoCV
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        estimator = make_pipeline(StandardScaler(), LassoCV(cv=10))
    else:
        try:
            from abess import LinearRegression
        except ImportError:
            return None
        estimator = LinearRegression(support_size=range(31), ic_type="ebic")
    return Timing(timed(lambda: estimator.fit(frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()))[0])
