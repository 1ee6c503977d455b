"""The bundled example data. CREDITS.md says where it comes from."""

from importlib.resources import files

import pandas as pd


def load_ames() -> pd.DataFrame:
    """Return 2,930 house sales in Ames, Iowa, from 2006 to 2010 (De Cock, 2011)."""
    with files(__name__).joinpath("ames.csv.gz").open("rb") as packed:
        return pd.read_csv(packed, compression="gzip", keep_default_na=False)
