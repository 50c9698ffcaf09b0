"""A stand-in for UCI's site and OpenML's on loopback, which can misbehave on request."""

import hashlib
import io
import json
import threading
import zipfile
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd

from mcges.datasets import transport
from mcges.datasets.catalogue import bundled_text, find

PAGE = b"<!DOCTYPE html><html><body>Down for maintenance</body></html>"
NOT_FOUND = b'{"status": 404, "message": "Dataset not found"}'


def text_frame(name):
    """A catalogue set's cells as text."""
    return pd.read_csv(io.StringIO(bundled_text(find(name))), dtype=str, na_filter=False)


class Site(ThreadingHTTPServer):
    """Serves `files` by path. A request whose path holds `faulty` takes the next of `faults`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests = {}, []
        self.faults, self.faulty = [], ""
        self.closing = threading.Event()

    def serve_table(self, uci_id, frame, targets=("class",), numeric=(), ids=()):
        roles = dict.fromkeys(targets, "Target") | dict.fromkeys(ids, "ID")
        record = {
            "uci_id": uci_id,
            "name": "A set",
            # A scheme that nothing can fetch: the client must look for the path on the mirror.
            "data_url": f"uci://origin/static/public/{uci_id}/data.csv",
            "num_instances": len(frame),
            "additional_info": None,
            "intro_paper": None,
            "variables": [
                {
                    "name": name,
                    "role": roles.get(name, "Feature"),
                    "type": "Continuous" if name in numeric else "Categorical",
                }
                for name in frame
            ],
        }
        reply = json.dumps({"status": 200, "data": record})
        self.files[f"/api/dataset?id={uci_id}"] = reply.encode()
        self.files[f"/static/public/{uci_id}/data.csv"] = frame.to_csv(index=False).encode()

    def serve_openml(self, openml_id, arff, target="class", ids=()):
        """Answer as OpenML's API does, for an ARFF text whose names have no spaces."""
        attributes = [line.split()[1:3] for line in arff.splitlines() if line.startswith("@attr")]
        file = f"/data/v1/download/{openml_id}"
        description = {
            "id": str(openml_id),
            "name": "a-set",
            "version": "1",
            "description": "",
            "status": "active",
            "format": "ARFF",
            "file_id": str(openml_id),
            "url": self.url + file,
            "md5_checksum": hashlib.md5(arff.encode()).hexdigest(),
            "default_target_attribute": target,
        }
        features = [
            {
                "index": str(index),
                "name": name,
                "data_type": "nominal" if kind.startswith("{") else kind,
                "is_target": str(name == target).lower(),
                "is_ignore": "false",
                "is_row_identifier": str(name in ids).lower(),
                "number_of_missing_values": "0",
            }
            for index, (name, kind) in enumerate(attributes)
        ]
        replies = {
            "": {"data_set_description": description},
            "features/": {"data_features": {"feature": features}},
            "qualities/": {"data_qualities": {"quality": []}},
        }
        for part, reply in replies.items():
            self.files[f"/api/v1/json/data/{part}{openml_id}"] = json.dumps(reply).encode()
        self.files[file] = arff.encode()

    def serve_archive(self, name, frame):
        """Lay the cells out as UCI's own files do."""
        record = find(name).uci
        fields = [list(row) for row in frame.replace("", "?").to_numpy()]
        for row in fields:
            if record.sequence_field:
                row[:-1] = ["\t\t" + "".join(row[:-1])]
            if record.class_field == 0:
                row.insert(0, row.pop())
            if record.id_field is not None:
                row.insert(record.id_field, "17")
        share = -(-len(fields) // len(record.members))
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for index, member in enumerate(record.members):
                rows = fields[index * share :][:share]
                archive.writestr(f"folder/{member}", "".join(",".join(r) + "\n" for r in rows))
        self.files[f"/static/public/{record.id}/{record.archive}"] = content.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.requests.append(self.path)
        fault = site.faults.pop(0) if site.faults and site.faulty in self.path else None
        body = site.files.get(
            self.path, NOT_FOUND if self.path.startswith("/api/dataset") else None
        )
        with suppress(ConnectionError):
            if fault == "hang":
                site.closing.wait()
            elif fault == "502" or body is None:
                self.send_error(502 if fault else 404)
            else:
                self.answer(PAGE if fault == "html" else body, fault)

    def answer(self, body, fault):
        self.send_response(200)
        if fault != "cut, no length":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if fault == "trickle":
            while not self.server.closing.wait(0.005):
                self.wfile.write(b" ")
        is_partial = fault in ("cut", "cut, no length", "stall")
        self.wfile.write(body[: len(body) // 2] if is_partial else body)
        if fault == "stall":
            self.server.closing.wait()

    def log_message(self, *arguments):
        pass


@contextmanager
def fake_uci(monkeypatch, folder):
    """Yield an empty `Site`, with downloads sent to it and cached in `folder`/cache."""
    with Site() as site:
        monkeypatch.setenv("MCGES_UCI_URL", site.url)
        monkeypatch.setenv("MCGES_OPENML_URL", site.url)
        monkeypatch.setenv("MCGES_CACHE", str(folder / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(transport, "FIRST_PAUSE", 0)
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.closing.set()
            site.shutdown()
