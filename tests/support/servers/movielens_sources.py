"""A builder of small MovieLens zips, and a fake download mirror with fault injection."""

import hashlib
import random
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FILMS = [
    (1, "Toy Story (1995)", "Animation|Comedy", 114709, 862),
    (2571, "Matrix, The (1999)", "Action|Sci-Fi", 133093, 603),
    (122914, "Avengers: Infinity War - Part II (2019)", "Action", 4154796, 299534),
    (202439, "Parasite (2019)", "Comedy|Drama", 6751668, 496243),
    (254726, "Dune (2021)", "Sci-Fi", 1160419, 438631),
]


def write_source(path, films=FILMS, raters=30):
    """Write a MovieLens zip to `path` in which every rater has rated every film."""
    rng = random.Random(0)
    tables = {
        "movies": ["movieId,title,genres", *(f'{f[0]},"{f[1]}",{f[2]}' for f in films)],
        "links": ["movieId,imdbId,tmdbId", *(f"{f[0]},{f[3]},{f[4]}" for f in films)],
        "ratings": [
            "userId,movieId,rating",
            *(f"{r},{f[0]},{rng.randint(1, 10) / 2}" for r in range(raters) for f in films),
        ],
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, lines in tables.items():
            archive.writestr(f"ml-32m/{name}.csv", "\n".join(lines) + "\n")
    return path


class Mirror(ThreadingHTTPServer):
    """A download server. Set its attributes to inject errors, truncation or a stall."""

    def __init__(self, body, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/ml-32m.zip"
        self.body = body
        self.checksum_file = f"{hashlib.md5(body).hexdigest()}  ml-32m.zip\n"
        self.status = 200
        self.truncate_after_bytes = None
        self.download_count = 0
        self.half_sent = threading.Event()
        self.may_finish = threading.Event()
        self.may_finish.set()

    def handle_error(self, request, client_address):
        """Ignore errors, because tests disconnect clients deliberately."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mirror = self.server
        if self.path.endswith(".md5"):
            self._send_headers(200 if mirror.checksum_file else 404, len(mirror.checksum_file))
            self.wfile.write(mirror.checksum_file.encode())
            return
        mirror.download_count += 1
        self._send_headers(mirror.status, len(mirror.body))
        body = mirror.body[: mirror.truncate_after_bytes]
        self.wfile.write(body[: len(body) // 2])
        mirror.half_sent.set()
        mirror.may_finish.wait()
        self.wfile.write(body[len(body) // 2 :])

    def _send_headers(self, status, length):
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serve_mirror(path, tls=None):
    with Mirror(path.read_bytes(), tls) as mirror:
        threading.Thread(target=mirror.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield mirror
        finally:
            mirror.may_finish.set()
            mirror.shutdown()
