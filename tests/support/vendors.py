"""The habits of registries that tests can't run. Each names the source that has it."""

import json

from tests.support.images import OCI_INDEX
from tests.support.imitation import BASIC, Imitation
from tests.support.registry import PASSWORD, USERNAME
from tests.tool.faulty import Reply, document, error

API_PAGE = 100


def signed_in(habit):
    """A habit that shows only once the call has passed the registry's sign-in."""
    return lambda registry, call: habit(registry, call) if registry.is_allowed(call) else None


def page_of(names, call):
    start = API_PAGE * (int(call.query.get("page", ["1"])[0]) - 1)
    return names[start : start + API_PAGE], start + API_PAGE < len(names)


@signed_in
def referrers_api(registry, call):
    """The distribution spec, 1.1. The list is kept under the fallback tag in the backend."""
    if call.kind == "referrers":
        index = registry.backend.manifest(call.name, call.reference.replace(":", "-"))
        return document(index or {"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": []})
    if (call.kind, call.command) != ("manifests", "PUT"):
        return None
    reply, manifest = registry.forward(call), json.loads(call.body())
    if reply.status == 201 and "subject" in manifest:
        entry = {
            "mediaType": call.headers["Content-Type"],
            "digest": reply.headers["Docker-Content-Digest"],
            "size": len(call.body()),
            **{key: manifest[key] for key in ("artifactType", "annotations") if key in manifest},
        }
        with registry.lock:
            registry.backend.list_referrer(call.name, manifest["subject"]["digest"], entry)
        reply.headers["OCI-Subject"] = manifest["subject"]["digest"]
    return reply


def no_anonymous_token_without_a_scope(registry, call):
    """Quay's endpoints/v2/v2auth.py, and Harbor's core/service/token."""
    return error(401, "UNAUTHORIZED") if call.scopes == [] and not call.authorization else None


def a_push_token_creates_the_repository(registry, call):
    """Quay's endpoints/v2/v2auth.py, and GitLab's container_registry_authentication_service.rb."""
    if call.authorization == BASIC:
        registry.created |= {s.split(":")[1] for s in call.scopes or () if s.endswith("push")}


def harbor_catalog_takes_only_a_password(registry, call):
    """Harbor's server/middleware/v2auth/auth.go."""
    if call.route != "/v2/_catalog":
        return None
    return registry.forward(call) if call.authorization == BASIC else harbor_robot(registry, call)


def harbor_robot(registry, call):
    """The same file: only an account with rights on the whole system may read the catalog."""
    if call.route == "/v2/_catalog":
        return error(401, "UNAUTHORIZED", "no catalog", WWW_Authenticate='Basic realm="harbor"')
    return None


def harbor_project_api(registry, call):
    """Harbor's api/v2.0/swagger.yaml."""
    if not call.route.startswith("/api/v2.0/projects"):
        return None
    if call.authorization != BASIC:
        return error(401, "UNAUTHORIZED")
    if call.route.endswith("/repositories"):
        names = registry.repositories(f"{call.route.split('/')[4]}/")
    else:
        names = sorted({name.partition("/")[0] for name in registry.repositories()})
    return document([{"name": name} for name in page_of(names, call)[0]])


def harbor_pull_policy(digest):
    """Harbor's server/middleware/vulnerable and contenttrust; goharbor/harbor, issue 15885."""

    @signed_in
    def habit(registry, call):
        is_read = call.kind == "manifests" and call.command != "PUT"
        is_stopped = is_read and registry.digest(call.name, call.reference) == digest
        return error(412, "PROJECTPOLICYVIOLATION") if is_stopped else None

    return habit


def quay_knows_only_repository_scopes(registry, call):
    """Quay's endpoints/v2/v2auth.py."""
    if any(not scope.startswith("repository:") for scope in call.scopes or ()):
        return error(400, "INVALID_REQUEST", "Unable to decode repository and actions")
    return None


def quay_denies_what_does_not_exist(registry, call):
    """The same file: nobody has the right to read a repository that does not exist."""
    if call.scopes and call.authorization == BASIC:
        return registry.grant(s for s in call.scopes if registry.exists(s.split(":")[1]))
    return None


@signed_in
def quay_refuses_an_unknown_subject(registry, call):
    """Quay's endpoints/v2/referrers.py."""
    if call.kind == "referrers" and not registry.backend.digest(call.name, call.reference):
        return error(400, "MANIFEST_INVALID")
    return None


def quay_repository_api(registry, call):
    """Quay's endpoints/api/repository.py. It takes no password. Names with `public` are public."""
    if call.route != "/api/v1/repository":
        return None
    namespace = call.query["namespace"][0] + "/"
    names = [name for name in registry.repositories(namespace) if "public" in name]
    at = int(call.query.get("next_page", ["0"])[0])
    more = {"next_page": str(at + 1)} if names[at + 1 :] else {}
    page = [{"name": name.removeprefix(namespace)} for name in names[at : at + 1]]
    return document({"repositories": page, **more})


@signed_in
def no_catalog(registry, call):
    """Docker Hub's API reference, and GitLab's, which keeps the catalog for administrators."""
    return registry.challenge() if call.route == "/v2/_catalog" else None


def docker_hub_api(registry, call):
    """Docker Hub's API reference."""
    if call.route == "/v2/auth/token":
        is_right = json.loads(call.body()) == {"identifier": USERNAME, "secret": PASSWORD}
        return document({"access_token": "hub"}) if is_right else error(401)
    if not call.route.startswith("/v2/namespaces/"):
        return None
    namespace = call.route.split("/")[3] + "/"
    names = registry.repositories(namespace) if call.authorization == "Bearer hub" else []
    page, more = page_of(names, call)
    results = [{"name": name.removeprefix(namespace)} for name in page]
    return document({"results": results, "next": f"http://{registry.host}/next" if more else None})


@signed_in
def never_mounts(registry, call):
    """ECR, in reports to other clients: a blob that no manifest names yet is not mounted."""
    return registry.forward(call, call.route) if "mount" in call.query else None


@signed_in
def at_most_1000_names(registry, call):
    """ECR's API reference, and google/go-containerregistry, issue 681."""
    return error(405, "UNSUPPORTED") if int(call.query.get("n", ["0"])[0]) > 1000 else None


@signed_in
def head_finds_no_tag(registry, call):
    """Nexus, in crazy-max/diun, issue 1614."""
    is_tag = call.kind == "manifests" and ":" not in call.reference
    return Reply(404) if is_tag and call.command == "HEAD" else None


@signed_in
def pages_without_link(registry, call):
    """sonatype/nexus-public, issue 117."""
    if call.kind != "tags/list":
        return None
    reply = registry.forward(call, call.route)
    if reply.status != 200:
        return reply
    last, size = call.query.get("last", [""])[0], int(call.query.get("n", ["1000000"])[0])
    tags = sorted(tag for tag in json.loads(reply.body)["tags"] or () if tag > last)
    return document({"tags": tags[:size]})


VENDORS = {
    "harbor": {
        "token_path": "/service/token",
        "service": "harbor-registry",
        "habits": [
            no_anonymous_token_without_a_scope,
            harbor_catalog_takes_only_a_password,
            harbor_project_api,
            referrers_api,
        ],
    },
    "quay": {
        "token_path": "/v2/auth",
        "service": "quay.example.com",
        "habits": [
            no_anonymous_token_without_a_scope,
            quay_knows_only_repository_scopes,
            a_push_token_creates_the_repository,
            quay_denies_what_does_not_exist,
            quay_refuses_an_unknown_subject,
            quay_repository_api,
            referrers_api,
        ],
    },
    "docker-hub": {
        "token_path": "/token",
        "service": "registry.docker.io",
        "habits": [no_catalog, docker_hub_api, referrers_api],
    },
    "gitlab": {
        "token_path": "/jwt/auth",
        "service": "container_registry",
        "habits": [a_push_token_creates_the_repository, no_catalog],
    },
    "ecr": {
        "service": "ecr.amazonaws.com",
        "habits": [never_mounts, at_most_1000_names, referrers_api],
    },
    "nexus": {
        "service": "Sonatype Nexus Repository Manager",
        "habits": [head_finds_no_tag, pages_without_link],
    },
}


def imitate(vendor, backend, *habits):
    """The vendor's imitation, with more habits before its own."""
    return Imitation(backend, **VENDORS[vendor] | {"habits": [*habits, *VENDORS[vendor]["habits"]]})
