"""From latitude and longitude to metres, in the job's UTM zone."""

from array import array
from typing import Self

import numpy as np
from pyproj import Transformer

_WGS84 = 4326


class Projection:
    def __init__(self, zone: int, north: bool) -> None:
        self.epsg = (32600 if north else 32700) + zone
        self.name = f"WGS 84 / UTM zone {zone}{'N' if north else 'S'} (EPSG:{self.epsg})"
        self._transformer = Transformer.from_crs(_WGS84, self.epsg, always_xy=True)

    @classmethod
    def around(cls, latitude_deg: float, longitude_deg: float) -> Self:
        return cls(int((longitude_deg + 180) // 6) % 60 + 1, latitude_deg >= 0)

    def to_metres(self, latitude_deg: np.ndarray, longitude_deg: np.ndarray) -> np.ndarray:
        """Rows of easting and northing, which are not finite where there is no position."""
        return self._transform(longitude_deg, latitude_deg, "FORWARD")

    def to_degrees(self, points_m: np.ndarray) -> np.ndarray:
        """Rows of longitude and latitude, as GeoJSON orders them."""
        return self._transform(points_m[:, 0], points_m[:, 1], "INVERSE")

    def _transform(self, x: np.ndarray, y: np.ndarray, direction: str) -> np.ndarray:
        # Not NumPy's arrays, since pyproj takes one of a single element for a number.
        columns = array("d", x.astype(float).tobytes()), array("d", y.astype(float).tobytes())
        return np.column_stack(self._transformer.transform(*columns, direction=direction))
