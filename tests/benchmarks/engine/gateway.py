"""A registry and its token service at one address, behind nginx, as Harbor lays them out.

crane signs in at a loopback address only if it is the registry's own host and port.
"""

from string import Template

from tests.support.programs import require, running
from tests.support.registry import DockerRegistry
from tests.support.waiting import free_port, wait_for

NEVER_MOUNTS = "if ($arg_mount) { rewrite ^(.*)$ $1? break; }"
TEN_AT_ONCE = "limit_conn requests 10; limit_conn_status 429;"
IGNORES_RANGES = 'proxy_set_header Range ""; proxy_set_header Host $http_host;'
EXPIRING_STORAGE = (
    'if ($uri ~ "/blobs/sha256:(..)(.+)") { return 307 https://STORAGE/$1/$1$2/data; }'
)

CONFIG = Template("""
daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events { worker_connections 4096; }
http {
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp;
    fastcgi_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;

    # What docker-registry allows when it is reached directly.
    ssl_protocols TLSv1.2 TLSv1.3;
    client_max_body_size 0;
    large_client_header_buffers 4 1m;
    http2_max_concurrent_streams 250;
    http2_body_preread_size 1m;
    client_body_buffer_size 1m;
    keepalive_requests 1000000;

    proxy_http_version 1.1;
    proxy_buffering off;
    proxy_buffer_size 64k;
    proxy_buffers 4 64k;
    proxy_request_buffering off;
    proxy_set_header Connection "";
    proxy_set_header Host $$http_host;

    limit_conn_zone $$server_port zone=requests:1m;
    upstream registry { server 127.0.0.1:$registry_port; keepalive 256; }
    upstream tokens { server 127.0.0.1:$token_port; keepalive 256; }
    server {
        listen 127.0.0.1:$port ssl $protocol;
        ssl_certificate "$certificate";
        ssl_certificate_key "$key";
        location / { $quirk proxy_pass https://registry; }
        location /token { proxy_pass https://tokens; }
    }
    server {
        listen 127.0.0.1:$storage_port ssl;
        ssl_certificate "$certificate";
        ssl_certificate_key "$key";
        root storage/docker/registry/v2/blobs/sha256;
        # nginx can't add to a time, so a link expires at the third request on each connection.
        if ($$connection_requests = 3) { return 403; }
    }
}
""")


class GatewayRegistry(DockerRegistry):
    """Needs `tls=True` and `auth="token"`."""

    def __init__(self, folder, quirk="", http2=True, **options):
        super().__init__(folder, **options)
        self._quirk, self._http2 = quirk, http2
        self._gateway_port = free_port()

    def _public_host(self, port):
        return super()._public_host(self._gateway_port)

    def _serve(self, stack):
        registry_port = super()._serve(stack)
        storage_port = free_port()
        config = CONFIG.substitute(
            quirk=self._quirk.replace("STORAGE", super()._public_host(storage_port)),
            storage_port=storage_port,
            protocol="http2" if self._http2 else "",
            port=self._gateway_port,
            registry_port=registry_port,
            token_port=self.tokens.port,
            certificate=self.certificates.certificate_file,
            key=self.certificates.key_file,
        )
        (self.folder / "nginx.conf").write_text(config)
        command = [require("nginx"), "-e", "stderr", "-p", self.folder, "-c", "nginx.conf"]
        stack.enter_context(running(command))
        wait_for((self.folder / "nginx.pid").exists)  # written once it listens
        return registry_port
