import pytest

from rollwise.roller.levels import Levels
from rollwise.roller.training import fit
from rollwise.sim.strip import StripPlan, labelled, simulate_strip


@pytest.fixture(scope="session")
def strip():
    return [labelled(one) for one in simulate_strip(1, StripPlan(pass_s=12))]


@pytest.fixture(scope="session")
def new_lanes():
    return list(simulate_strip(2, StripPlan(pass_s=10)))


@pytest.fixture(scope="session")
def fitted(strip):
    return fit(strip, Levels(), "default")
