import pytest
from deploy.container import Image
from fleet.rig import run
from fleet.upstream import scripted_upstream


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    return Image(tmp_path_factory.mktemp("image"))


@pytest.fixture
def container(image, tmp_path):
    return image.container(tmp_path / "root")


@pytest.fixture
def upstream():
    with scripted_upstream() as upstream:
        yield upstream


@pytest.fixture(scope="session")
def new_certificate(tmp_path_factory):
    """Makes a folder with tls.crt and tls.key, self-signed for 127.0.0.1."""

    def make():
        folder = tmp_path_factory.mktemp("certificate")
        options = "-x509 -noenc -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        run("openssl", "req", *options.split(), "-keyout", folder / "tls.key", "-out", folder / "tls.crt")
        return folder

    return make
