import os
import subprocess

import numpy as np
import pytest

import entrodraw


@pytest.fixture(scope="session")
def exponential():
    return entrodraw.Distribution("exp(-x)", (0, np.inf))


@pytest.fixture(scope="session")
def power_law():
    """The CDF is x^a."""
    return entrodraw.Family("x^(a-1)", (0, 1), {"a": (1, 4)})


@pytest.fixture(scope="session")
def run_program():
    def run(*arguments, stdout=subprocess.PIPE):
        command = [os.environ.get("ENTRODRAW_PROGRAM", "entrodraw"), *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=stdout, text=True).stdout

    return run
