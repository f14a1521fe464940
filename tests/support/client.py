"""The tests' own registry client: it fills a registry and checks what arrived there."""

import http.client
import json
import threading
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.support import images

USER_AGENT = "test-support"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class RegistryClient:
    """Talks over one kept-alive connection. `authorize(repositories)` gives its headers."""

    def connect(self, port, tls_context, authorize):
        self._connection = (
            http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=tls_context)
            if tls_context
            else http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        )
        self._authorize = authorize
        self._lock = threading.Lock()
        self._blob_homes = {}
        return self._connection

    def writes(self):
        """Those of its `requests()` that could change it."""
        return [request for request in self.requests() if request.method not in ("GET", "HEAD")]

    def push(self, repository, tag, image):
        """Store an image with all that it names, and return it. With no tag, by digest alone."""
        for child in image.children:
            self.push(repository, None, child)
        for blob in image.blobs:
            self._push_blob(repository, blob)
        return self.tag(repository, tag, image)

    def tag(self, repository, tag, image):
        """Store the manifest alone."""
        path = f"manifests/{tag or image.digest}"
        self._call("PUT", repository, path, {201}, image.data, image.media_type)
        return image

    def attach(self, repository, artifact):
        """Push an artifact and list it under its subject's `sha256-<hex>` tag."""
        self.push(repository, None, artifact)
        self.list_referrer(repository, artifact.document["subject"]["digest"], artifact.entry)
        return artifact

    def list_referrer(self, repository, subject, entry):
        entries = [*self._referrer_entries(repository, subject), entry]
        listing = json.dumps(images.index([]).document | {"manifests": entries}).encode()
        self.push(repository, subject.replace(":", "-"), images.Image(listing, images.OCI_INDEX))

    def referrers(self, repository, digest):
        """The digests listed under the `sha256-<hex>` tag of this one."""
        return {entry["digest"] for entry in self._referrer_entries(repository, digest)}

    def digest(self, repository, tag):
        """The digest that a tag points to, or None."""
        reply = self._call("HEAD", repository, f"manifests/{tag}", {200, 404})
        return reply.headers["Docker-Content-Digest"]

    def manifest(self, repository, reference):
        """The parsed manifest under a tag or digest, or None."""
        reply = self._call("GET", repository, f"manifests/{reference}", {200, 404})
        return json.loads(reply.body) if reply.status == 200 else None

    def blob(self, repository, digest):
        return self._call("GET", repository, f"blobs/{digest}", {200}).body

    def tags(self, repository):
        """The sorted tags of a repository; none if it does not exist."""
        reply = self._call("GET", repository, "tags/list", {200, 404})
        return sorted(json.loads(reply.body).get("tags") or [])

    def delete_blob(self, repository, digest):
        self._call("DELETE", repository, f"blobs/{digest}", {202})

    def delete_manifest(self, repository, digest):
        """Delete a manifest and the tags that point to it."""
        self._call("DELETE", repository, f"manifests/{digest}", {202})

    def assert_whole(self, repository, tag, digest):
        """Check that the tag has this digest, and that every manifest and blob below is there."""
        reply = self._call("GET", repository, f"manifests/{tag}", {200})
        found = images.digest_of(reply.body)
        assert found == digest, f"{repository}:{tag} is {found}, not {digest}"
        document = json.loads(reply.body)
        blobs = [document.get("config"), *document.get("layers", [])]
        for child in document.get("manifests", []):
            if child["mediaType"] in images.MANIFEST_TYPES:
                self.assert_whole(repository, child["digest"], child["digest"])
            else:
                blobs.append(child)
        for blob in blobs:
            if blob and not blob.get("urls"):  # foreign layers live elsewhere
                # The registry checked the bytes against the digest when it took them.
                self._call("HEAD", repository, f"blobs/{blob['digest']}", {200})

    def send(self, method, path, body, headers):
        with self._lock:
            self._connection.request(method, path, body, headers)
            response = self._connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def _referrer_entries(self, repository, digest):
        listing = self.manifest(repository, digest.replace(":", "-"))
        return listing["manifests"] if listing else []

    def _push_blob(self, repository, blob):
        home = self._blob_homes.get(blob.digest)
        path = "blobs/uploads/" + (f"?mount={blob.digest}&from={home}" if home else "")
        reply = self._call("POST", repository, path, {201, 202}, mount_from=home)
        if reply.status == 202:
            upload = urlsplit(reply.headers["Location"])
            path = upload.path.removeprefix(f"/v2/{repository}/")
            query = f"{upload.query}&digest={blob.digest}".lstrip("&")
            self._call("PUT", repository, f"{path}?{query}", {201}, blob.data)
        self._blob_homes[blob.digest] = repository

    def _call(self, method, repository, path, expected, body=None, kind=None, mount_from=None):
        headers = {
            "Accept": ", ".join(images.MANIFEST_TYPES),
            "Content-Type": kind or "application/octet-stream",
            "User-Agent": USER_AGENT,
            **self._authorize({repository, mount_from or repository}),
        }
        reply = self.send(method, f"/v2/{repository}/{path}", body, headers)
        assert reply.status in expected, (
            f"{method} {repository}/{path} gave {reply.status}: {reply.body.decode()}"
        )
        return reply
