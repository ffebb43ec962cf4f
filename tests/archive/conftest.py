import uuid

import pytest
from s3fs import S3FileSystem

from tests.support.s3 import BUCKET, FaultyProxy, s3_server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as variables:
        yield variables


@pytest.fixture(params=["folder", pytest.param("bucket", marks=pytest.mark.long)])
def url(request, tmp_path, monkeypatch):
    """Where an archive may be made."""
    if request.param == "folder":
        return str(tmp_path / "archive")
    return _bucket_behind(request.getfixturevalue("s3"), monkeypatch)


@pytest.fixture
def proxy(s3):
    with FaultyProxy(s3) as proxy:
        yield proxy


@pytest.fixture
def bucket(proxy, monkeypatch):
    """Where an archive may be made, behind the proxy."""
    return _bucket_behind(proxy.variables, monkeypatch)


def _bucket_behind(variables, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    S3FileSystem.clear_instance_cache()
    return f"s3://{BUCKET}/{uuid.uuid4().hex}"
