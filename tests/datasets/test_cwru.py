import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from scipy.io import savemat

from faultshift.datasets import cwru, download

NUMBERS = [first + load for first in (97, 105, 118, 130) for load in range(3)]


def generate_tone(hz, rate):
    return np.sin(2 * np.pi * hz * np.arange(3 * rate) / rate)[:, None]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Made-up files with CWRU's layout, on a loopback server that the registry points to."""
    served = tmp_path / "served"
    served.mkdir()
    for number in NUMBERS:
        signal = (
            generate_tone(1000, 48_000) + generate_tone(9000, 48_000)
            if number < 100
            else generate_tone(500, 12_000)
        )
        decoy = {"X098_DE_time": generate_tone(3000, 48_000)} if number == 99 else {}
        savemat(served / f"{number}.mat", {**decoy, f"X{number:03}_DE_time": signal})
    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        registry = {
            f"cwru/{file.name}": {
                "sha256": hashlib.sha256(file.read_bytes()).hexdigest(),
                "url": f"http://127.0.0.1:{server.server_port}/{file.name}",
            }
            for file in served.iterdir()
        }
        monkeypatch.setattr(download, "load_registry", lambda: registry)
        monkeypatch.setenv("FAULTSHIFT_DATA", str(tmp_path / "data"))
        yield served
        server.shutdown()


def test_healthy_files_are_read_by_name_and_resampled_without_aliasing(mirror):
    recordings = {recording.path: recording for recording in cwru.load_by_crack_size("0.007")}
    assert {recording.rate_hz for recording in recordings.values()} == {12_000}
    healthy = recordings["cwru/99.mat"]
    assert (healthy.label, healthy.rpm) == ("healthy", 1750)
    # 9 kHz would fold onto 3 kHz, which is also the decoy's tone.
    np.testing.assert_allclose(
        healthy.signal[99:-99], generate_tone(1000, 12_000)[99:-99], atol=0.01
    )


@pytest.mark.parametrize("damage", ["absent", "cut"])
def test_a_failed_download_leaves_no_file_and_lists_each_url_and_path(mirror, tmp_path, damage):
    file = mirror / "105.mat"
    file.unlink() if damage == "absent" else file.write_bytes(file.read_bytes()[:999])
    with pytest.raises(OSError, match=r"105\.mat could not be downloaded") as caught:
        cwru.load_by_crack_size("0.007")
    assert f"/132.mat -> {tmp_path / 'data/cwru/132.mat'}" in str(caught.value)
    assert {path.stem for path in (tmp_path / "data/cwru").iterdir()} == {"97", "98", "99"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda served: b"", "the file is empty"),
        (lambda served: (served / "105.mat").read_bytes()[:5000], "not a complete MAT file"),
        (lambda served: (served / "106.mat").read_bytes(), "holds X106_DE_time, not X105"),
    ],
)
def test_an_invalid_file_on_disk_is_reported_and_not_modified(mirror, tmp_path, content, cause):
    local_file = tmp_path / "data/cwru/105.mat"
    local_file.parent.mkdir(parents=True)
    local_file.write_bytes(content(mirror))
    with pytest.raises(ValueError, match=rf"105\.mat.*{cause}"):
        cwru.load_by_crack_size("0.007")
    assert local_file.read_bytes() == content(mirror)


def test_every_file_has_a_checksum_and_a_url():
    first_numbers = [
        cwru.HEALTHY_FILE,
        *(n for files in cwru.FAULTS.values() for n in files.values()),
    ]
    for name in (f"{first + load}.mat" for first in first_numbers for load in range(4)):
        entry = download.load_registry()[f"cwru/{name}"]
        assert entry["url"].endswith(f"/{name}")
        assert len(entry["sha256"]) == 64
