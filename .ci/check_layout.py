"""Fails if a file in src/ has an include that the layout in docs/architecture.md forbids."""

import re
import sys
from pathlib import Path, PurePosixPath

# Any directory may include these, each of which includes only earlier ones.
FOUNDATION = ["support", "numerics", "random", "io"]
# What each other directory may include, transitively.
DEPENDENCIES: dict[str, list[str]] = {
    "plot": ["discrete"],
    "expression": [],
    "univariate": ["expression"],
    "family": ["univariate"],
    "discrete": ["family"],
    "multivariate": ["expression"],
    "observations": ["multivariate/model"],
    "network": ["univariate", "multivariate", "observations"],
    "factory": ["network"],
    "estimation": ["family", "factory"],
    "dependence": ["estimation"],
    "maxent": ["discrete", "factory"],
    "codegen": ["family"],
}
# These include public headers alone.
INTERFACES = ["bindings", "cli"]
# The directory that implements each public header of a feature. The others hold shared types.
PUBLIC_HEADERS = {
    "chart.hpp": "plot",
    "plot.hpp": "plot",
    "distribution.hpp": "univariate",
    "family.hpp": "family",
    "correlated_family.hpp": "family",
    "joint_family.hpp": "family",
    "view.hpp": "family",
    "discrete.hpp": "discrete",
    "discrete_family.hpp": "discrete",
    "discrete_view.hpp": "discrete",
    "maxent/discrete_distribution.hpp": "discrete",
    "multivariate.hpp": "multivariate",
    "network.hpp": "network",
    "conditional.hpp": "estimation",
    "estimate.hpp": "estimation",
    "dependence.hpp": "dependence",
    "maxent.hpp": "maxent",
    "maxent/conditional.hpp": "maxent/conditional",
    "maxent/moments.hpp": "maxent",
    "export.hpp": "codegen",
}
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<entrodraw/([^>]+)>)')


def list_dependencies(feature: str) -> set[str]:
    if feature in FOUNDATION:
        return set(FOUNDATION[: FOUNDATION.index(feature)])
    direct = DEPENDENCIES.get(feature, [])
    return set(FOUNDATION).union(direct, *map(list_dependencies, direct))


def is_allowed(source: PurePosixPath, target: PurePosixPath) -> bool:
    """Whether a file in directory `source` may include a file in directory `target`."""
    feature = source.parts[0]
    if ".." in target.parts or not target.parts:
        return False
    if feature in INTERFACES:
        return target.is_relative_to(source)
    if target.parts[0] == feature:
        return target not in source.parents
    return any(map(target.is_relative_to, list_dependencies(feature)))


def find_violations(root: Path) -> list[str]:
    violations = []
    for path in sorted(root.rglob("*.[ch]pp")):
        source = PurePosixPath(path.parent.relative_to(root))
        feature = source.parts[0] if source.parts else ""
        if feature not in [*FOUNDATION, *DEPENDENCIES, *INTERFACES]:
            violations.append(f"{path}: the directory is not in the layout")
            continue
        for line_number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if not (match := INCLUDE.match(line)):
                continue
            private, public = match.groups()
            if public and feature not in INTERFACES and public in PUBLIC_HEADERS:
                target = PurePosixPath(PUBLIC_HEADERS[public])
            elif private and not private.startswith("embedded/"):
                is_sibling = (path.parent / private).exists() and "/" not in private
                target = source if is_sibling else PurePosixPath(private).parent
            else:
                continue
            if not is_allowed(source, target):
                violations.append(f"{path}:{line_number}: {source}/ may not include {target}/")
    return violations


if __name__ == "__main__":
    sys.exit("\n".join(find_violations(Path(sys.argv[1]))) or None)
