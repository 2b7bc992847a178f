"""Writes the tabulated families of some ENDF files as JSON, for the tests and the benchmark.

Usage: extract_endf_tables.py ENDF_DIRECTORY OUTPUT.json
"""

import gzip
import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import endf  # type: ignore[import-untyped]

Record = dict[str, Any]

MATERIALS = {
    "U-238": "J33U238",
    "Al-27": "n-013_Al_027-ENDF8.0",
    "Fe-56": "n-026_Fe_056-TENDL19",
    "Zr-90": "n-040_Zr_090-ENDF8.0",
}
REACTIONS = {2, 5, 16, 18, 51, 91, 102}
PARTICLES = {0: "photons", 1: "neutrons"}


def list_regions(function: Any) -> list[tuple[int, int]]:
    pairs = zip(function.breakpoints, function.interpolation, strict=True)
    return [(int(end), int(law)) for end, law in pairs]


def convert_points(function: Any) -> Record:
    return {"x": function.x.tolist(), "f": function.y.tolist(), "regions": list_regions(function)}


def convert_outgoing_energies(table: Record, distribution: Record) -> Record:
    """One incident energy of MF 6, LAW 1. Its first ND rows are lines."""
    line_count = table["ND"]
    energies = table["E'"].tolist()
    values = table["b"][:, 0].tolist()
    result = {
        "line_x": energies[:line_count],
        "line_weights": values[:line_count],
        "x": energies[line_count:],
        "f": values[line_count:],
        "regions": [(len(energies) - line_count, distribution["LEP"])],
    }
    if distribution["LANG"] == 2:
        result["columns"] = [table["b"][:, 1].tolist()]
    elif any(other["NA"] > 0 for other in distribution["distribution"]):
        result["conditionals"] = table["b"].tolist()
    return result


def make_family(grid: Record, tables: list[Record]) -> Record:
    pairs = zip(grid["E"], tables, strict=True)
    return {
        "regions": list_regions(grid["E_int"]),
        "tables": [{"parameter": float(energy), **table} for energy, table in pairs],
    }


def list_families(mf: int, section: Record) -> Iterator[tuple[str, Record]]:
    if mf == 4:
        if grid := section.get("legendre"):
            yield "series", make_family(grid, [{"legendre": [1, *a.tolist()]} for a in grid["a_l"]])
        if grid := section.get("tabulated"):
            yield "cosines", make_family(grid, [convert_points(f) for f in grid["mu"]])
    elif mf in (5, 15):
        first = section["subsections"][0]
        if first["LF"] == 1:
            grid = first.get("distribution", first)
            yield "spectrum", make_family(grid, [convert_points(g) for g in grid["g"]])
    elif mf == 6:
        for product in section["products"]:
            if product["LAW"] == 1 and product["ZAP"] in PARTICLES:
                grid = product["distribution"]
                tables = [convert_outgoing_energies(t, grid) for t in grid["distribution"]]
                yield PARTICLES[product["ZAP"]], make_family(grid, tables)


def main(directory: str, output_path: str) -> None:
    warnings.filterwarnings("ignore", message="MF=.* ignored")
    families: dict[str, Record] = {}
    for label, name in MATERIALS.items():
        with gzip.open(Path(directory) / f"{name}.endf.gz", "rt") as file:
            material = endf.Material(file)
        for (mf, mt), section in material.section_data.items():
            if mt in REACTIONS:
                for kind, family in list_families(mf, section):
                    families.setdefault(f"{label} MF {mf} MT {mt} {kind}", family)
    Path(output_path).write_text(json.dumps(families), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
