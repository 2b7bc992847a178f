"""Tests that the layout check rejects each kind of forbidden include."""

import tempfile
import unittest
from pathlib import Path

from check_layout import find_violations


def count_violations(source: str, header: str) -> int:
    with tempfile.TemporaryDirectory() as root:
        path = Path(root, source)
        path.parent.mkdir(parents=True)
        path.write_text(f"#include {header}\n")
        return len(find_violations(Path(root)))


class LayoutTest(unittest.TestCase):
    def test_allowed_includes(self) -> None:
        for source, header in [
            ("io/a.cpp", '"support/a.hpp"'),
            ("family/a.cpp", '"expression/a.hpp"'),
            ("family/fit/a.cpp", '"family/model/a.hpp"'),
            ("observations/a.cpp", '"multivariate/model/a.hpp"'),
            ("cli/a.cpp", "<entrodraw/family.hpp>"),
        ]:
            with self.subTest(source=source, header=header):
                self.assertEqual(count_violations(source, header), 0)

    def test_forbidden_includes(self) -> None:
        for source, header in [
            ("support/a.cpp", '"io/a.hpp"'),
            ("univariate/a.cpp", '"family/a.hpp"'),
            ("univariate/a.cpp", "<entrodraw/family.hpp>"),
            ("univariate/a.cpp", '"../family/a.hpp"'),
            ("family/fit/a.cpp", '"family/a.hpp"'),
            ("observations/a.cpp", '"multivariate/mixture/a.hpp"'),
            ("cli/a.cpp", '"io/a.hpp"'),
            ("unlisted/a.cpp", "<vector>"),
        ]:
            with self.subTest(source=source, header=header):
                self.assertEqual(count_violations(source, header), 1)
