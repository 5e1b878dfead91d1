import pytest

from tests.kubernetes.control_plane import ControlPlane


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    plane = ControlPlane(tmp_path_factory.mktemp("kubernetes"))
    try:
        plane.wait()
        yield plane
    finally:
        plane.close()
