import errno
import hashlib
import os
import ssl
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
import trustme

from core.datasets.store import get_installed_key, load_installed_dataset
from core.errors import ErrorCode
from core.sources.movielens import download
from tests.support.servers.movielens_sources import FILMS, serve_mirror, write_source


@pytest.fixture
def source(tmp_path):
    return write_source(tmp_path / "ml-32m.zip")


@pytest.fixture
def catalogue_directory(data_dir):
    return data_dir / "catalogue"


@pytest.fixture
def mirror(source, data_dir, monkeypatch):
    with serve_mirror(source) as mirror:
        monkeypatch.setenv("MATINEE_CATALOG_URL", mirror.url)
        yield mirror


@pytest.fixture
def fails(matinee, catalogue_directory, tmp_path):
    """Return a function that asserts an update fails in one line and keeps the old catalogue."""
    matinee("catalog", "update", "--from", write_source(tmp_path / "earlier.zip", FILMS[:2]))
    before = get_installed_key(catalogue_directory), sorted(catalogue_directory.iterdir())

    def run_failing_update(*args):
        result = matinee("catalog", "update", *args)
        assert (result.exit_code, result.stdout) == (1, "")
        assert len(result.stderr.splitlines()) == 1
        assert (
            get_installed_key(catalogue_directory),
            sorted(catalogue_directory.iterdir()),
        ) == before
        assert load_installed_dataset(catalogue_directory).name == "earlier"
        return result.stderr

    return run_failing_update


@contextmanager
def spawn_update_process():
    command = [sys.executable, "-c", "from bot.cli.app import main; main()", "catalog", "update"]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


def test_downloads_and_installs(matinee, mirror, catalogue_directory):
    result = matinee("catalog", "update")

    assert (result.exit_code, result.stdout) == (0, "")
    assert "Installed 5 films" in result.stderr
    dataset = load_installed_dataset(catalogue_directory)
    assert dataset.name == "ml-32m"
    assert dataset.catalogue.get(254726).imdb_id == "tt1160419"
    assert dataset.catalogue.get_rating_summary(254726)[0] == 30
    assert not (catalogue_directory / "download.zip").exists()


def test_installs_from_a_zip_or_a_directory_and_leaves_it(
    matinee, mirror, source, catalogue_directory, tmp_path
):
    with zipfile.ZipFile(source) as archive:
        archive.extractall(tmp_path / "unpacked")
    keys = {get_installed_key(catalogue_directory)}
    for local_source in (source, tmp_path / "unpacked", tmp_path / "unpacked" / "ml-32m"):
        assert matinee("catalog", "update", "--from", local_source).exit_code == 0
        assert len(load_installed_dataset(catalogue_directory).catalogue) == 5
        assert local_source.exists()
        keys.add(get_installed_key(catalogue_directory))
    assert len(keys) == 4
    assert mirror.download_count == 0


def test_draws_bars_on_a_terminal(matinee, mirror, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    result = matinee("catalog", "update")
    assert result.stdout == ""
    for text in ("Downloading", "Reading", "Fitting", "100%"):
        assert text in result.stderr


def test_reads_a_checksum_in_the_bsd_form(matinee, mirror):
    mirror.checksum_file = f"MD5 (ml-32m.zip) = {hashlib.md5(mirror.body).hexdigest().upper()}"
    assert matinee("catalog", "update").exit_code == 0


def test_a_download_that_breaks_off(fails, mirror):
    mirror.truncate_after_bytes = 1000
    assert "broke off after 1,000 of" in fails()


def test_a_damaged_download(fails, mirror):
    mirror.body = mirror.body.replace(b"Dune", b"Dome")
    assert "does not match its checksum" in fails()


def test_a_mirror_without_a_checksum_must_hold_ml_32m(fails, matinee, mirror, monkeypatch):
    mirror.checksum_file = ""
    assert "does not match its checksum" in fails()
    monkeypatch.setattr(download, "ML_32M_SHA256", hashlib.sha256(mirror.body).hexdigest())
    assert matinee("catalog", "update").exit_code == 0


def test_grouplens_is_held_to_the_pinned_checksum_whatever_it_lists(fails, mirror, monkeypatch):
    monkeypatch.setattr(download, "GROUPLENS_HOST", "127.0.0.1")
    assert "does not match its checksum" in fails()


def test_doctor_reports_a_damaged_catalogue(matinee, source, catalogue_directory):
    matinee("catalog", "update", "--from", source)
    assert 'catalogue,ok,"ml-32m, 5 films"' in matinee("doctor").stdout
    original_bytes = (catalogue_directory / "full.npz").read_bytes()
    middle = len(original_bytes) // 2
    for damaged_bytes in (
        b"",
        original_bytes[:middle],
        original_bytes[:middle] + b"\xff" * 500 + original_bytes[middle + 500 :],
    ):
        (catalogue_directory / "full.npz").write_bytes(damaged_bytes)
        result = matinee("doctor")
        assert "catalogue" in result.stderr.splitlines()[-1]
        assert "matinee catalog update" in result.stdout


def test_an_error_status(fails, mirror):
    mirror.status = 503
    assert "127.0.0.1 answered with status 503" in fails()


def test_a_server_that_falls_silent(fails, mirror, monkeypatch):
    monkeypatch.setattr(download, "READ_TIMEOUT_SECONDS", 0.3)
    mirror.may_finish.clear()
    assert "timed out" in fails()


def test_a_server_that_is_down(fails, source, monkeypatch):
    with serve_mirror(source) as mirror:
        monkeypatch.setenv("MATINEE_CATALOG_URL", mirror.url)
    assert "refused" in fails()


def test_a_download_past_the_limit(fails, mirror, monkeypatch):
    monkeypatch.setattr(download, "MAX_DOWNLOAD_BYTES", 1000)
    assert "over the limit" in fails()


@pytest.fixture
def https(source, data_dir, tmp_path, monkeypatch):
    trusted_authority = trustme.CA()
    trusted_authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    # Reset urllib's global opener, which caches the CA certificates that it first loaded.
    monkeypatch.setattr("urllib.request._opener", None)

    @contextmanager
    def serve_https(name="127.0.0.1", authority=trusted_authority, **dates):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name, **dates).configure_cert(tls)
        with serve_mirror(source, tls) as mirror:
            monkeypatch.setenv("MATINEE_CATALOG_URL", mirror.url)
            yield

    return serve_https


def test_a_good_certificate(matinee, https):
    with https():
        assert matinee("catalog", "update").exit_code == 0


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"not_after": datetime(2024, 1, 1, tzinfo=UTC)}, "expired"),
        ({"name": "elsewhere.test"}, "mismatch"),
        ({"authority": trustme.CA()}, "issuer"),
    ],
)
def test_a_bad_certificate(fails, https, fault, cause):
    with https(**fault):
        message = fails()
    assert "certificate of 127.0.0.1 cannot be trusted" in message
    assert cause in message
    assert "--from" in message


def test_a_disk_that_fills_during_the_download(fails, mirror):
    resource = pytest.importorskip("resource")
    mirror.body *= 1000
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(mirror.body) // 2, limits[1]))
    try:
        assert "not updated: File too large" in fails()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_disk_that_fills_at_the_last_moment(fails, mirror, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    assert "No space left on device" in fails()


def test_local_sources_that_cannot_be_used(fails, tmp_path):
    (tmp_path / "page.zip").write_text("<html>Not found</html>")
    assert "page.zip" in fails("--from", tmp_path / "page.zip")
    assert "missing.zip" in fails("--from", tmp_path / "missing.zip")
    assert "no ratings" in fails("--from", write_source(tmp_path / "empty.zip", raters=0))


def test_one_update_at_a_time_and_a_kill_leaves_nothing_in_the_way(
    fails, matinee, mirror, catalogue_directory
):
    mirror.may_finish.clear()
    with spawn_update_process():
        assert mirror.half_sent.wait(60)
        assert matinee("catalog", "update").error_code is ErrorCode.ALREADY_RUNNING
    assert load_installed_dataset(catalogue_directory).name == "earlier"
    assert (catalogue_directory / "download.zip").exists()
    (catalogue_directory / "full.npz.partial").write_bytes(b"as after a kill while saving")

    mirror.may_finish.set()
    assert matinee("catalog", "update").exit_code == 0
    assert load_installed_dataset(catalogue_directory).name == "ml-32m"
    assert {path.suffix for path in catalogue_directory.iterdir()} <= {".npz", ".lock"}


def test_a_whole_download_that_a_kill_left_is_not_fetched_again(
    matinee, mirror, catalogue_directory
):
    (catalogue_directory / "download.zip").write_bytes(mirror.body)
    assert matinee("catalog", "update").exit_code == 0
    assert mirror.download_count == 0
