import pytest


@pytest.fixture(autouse=True, scope="package")
def one_thread():
    """On tensors this small, torch's threads only wait for each other."""
    torch = pytest.importorskip("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
