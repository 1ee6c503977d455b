"""Rebuild selection.json with R: PYTHONPATH=tests python tests/reference/selection.py"""

import subprocess
import tempfile
from pathlib import Path

import statselect as ss

from support import dataset

if __name__ == "__main__":
    script = Path(__file__).with_suffix(".R")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("hitters", "credit", "mtcars", "birthwt", "quine"):
            dataset(name).to_csv(Path(folder, f"{name}.csv"), index=False)
        ss.load_ames().to_csv(Path(folder, "ames.csv"), index=False)
        subprocess.run(["Rscript", script, folder, script.with_suffix(".json")], check=True)
