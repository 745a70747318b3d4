"""A Hugging Face hub on loopback, for the repositories in a folder.

python hub.py FOLDER writes FOLDER/port, and logs each request to FOLDER/log. Large files are served
from a second port, as from the hub's CDN. A repository's name can ask for trouble:

gated     wants the token "secret"
flaky     breaks off every answer after 20,000 bytes
rangeless ignores Range
rotten    serves other bytes than it lists
sneaky    lists files outside the repository
"""

import hashlib
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

ROOT = Path(sys.argv[1])
PAGE = 3


def is_large(path):
    return path.suffix in (".gguf", ".safetensors")


def entry(folder, path):
    data = path.read_bytes()
    row = {"type": "file", "path": str(path.relative_to(folder)), "size": len(data)}
    if is_large(path):
        return row | {"oid": "0" * 40, "lfs": {"oid": hashlib.sha256(data).hexdigest()}}
    return row | {"oid": hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()}


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", most=None, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body[:most])

    def listing(self, folder, url):
        rows = [entry(folder, path) for path in sorted(folder.rglob("*")) if path.is_file()]
        if folder.name == "sneaky":
            rows = [rows[0] | {"path": path} for path in ("../../../x.gguf", "a/../../x.gguf")]
        start = int(url.query.partition("cursor=")[2] or 0)
        link = f'<http://{self.headers["Host"]}{url.path}?cursor={start + PAGE}>; rel="next"'
        more = {"Link": link} if start + PAGE < len(rows) else {}
        self.reply(200, json.dumps(rows[start : start + PAGE]).encode(), **more)

    def file(self, name, data):
        data = data[::-1] if name == "rotten" else data
        most = 20000 if name == "flaky" else None
        if "Range" not in self.headers or name == "rangeless":
            return self.reply(200, data, most)
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        span = f"bytes {start}-{len(data) - 1}/{len(data)}"
        return self.reply(206, data[start:], most, Content_Range=span)

    def do_GET(self):
        url = urlsplit(self.path)
        path, token = unquote(url.path), self.headers["Authorization"]
        with open(ROOT / "log", "a") as log:
            place = "cdn" if self.server is cdn else "hub"
            print(place, path, self.headers["Range"], token, file=log)
        owner, name, verb, _, *file = path.removeprefix("/api/models")[1:].split("/")
        folder = ROOT / owner / name
        target = folder.joinpath(*file)
        if not target.exists():
            self.reply(404)
        elif name == "gated" and self.server is hub and token != "Bearer secret":
            self.reply(401)
        elif verb == "tree":
            self.listing(folder, url)
        elif is_large(target) and self.server is hub:
            self.reply(302, Location=f"http://127.0.0.1:{cdn.server_port}{quote(path)}")
        elif not is_large(target) and not url.query:
            self.reply(307, b"Redirecting. " * 100, Location=f"{quote(path)}?cached")
        else:
            self.file(name, target.read_bytes())


hub, cdn = (ThreadingHTTPServer(("127.0.0.1", 0), Hub) for _ in range(2))
threading.Thread(target=cdn.serve_forever, daemon=True).start()
(ROOT / "port").write_text(str(hub.server_port))
hub.serve_forever()
