"""A job: all that one run of the tool is asked to do, checked without any I/O."""

from typing import NamedTuple, Self

from tool.errors import ConfigError
from tool.oci.platform import Platform
from tool.oci.reference import LAYOUT, Location, Reference, check_digest
from tool.protocol.fields import Fields
from tool.protocol.tags import TagSelection


class RegistrySettings(NamedTuple):
    """How to reach a registry, or where a family of OCI layouts lies."""

    username: str = ""
    password: str = ""
    identity_token: str = ""
    helper: str = ""
    ca_bundle: str = ""
    client_certificate: str = ""  # for mutual TLS, with its key; both in PEM form
    client_key: str = ""
    plain_http: bool = False
    skip_verify: bool = False
    insecure: bool = False  # unverified TLS, or plain HTTP if the host speaks no TLS
    connections: int | None = None
    bandwidth: int | None = None
    chunk_size: int | None = None
    directory: str = ""

    @classmethod
    def parse(cls, data: object) -> Self:
        fields = Fields(data, "A registry", cls._fields)
        helper = fields.text("helper").strip()
        if not all(char.isalnum() or char in "._-" for char in helper):
            raise ConfigError(
                f"{helper!r} is not a credential helper's name. Give what follows "
                "docker-credential-, such as ecr-login.",
                "helper",
            )
        return cls(
            username=fields.text("username").strip(),
            password=fields.text("password"),
            identity_token=fields.text("identity_token"),
            helper=helper,
            ca_bundle=fields.text("ca_bundle"),
            client_certificate=fields.text("client_certificate"),
            client_key=fields.text("client_key"),
            plain_http=fields.flag("plain_http"),
            skip_verify=fields.flag("skip_verify"),
            insecure=fields.flag("insecure"),
            connections=fields.number("connections"),
            bandwidth=fields.size("bandwidth"),
            chunk_size=fields.size("chunk_size"),
            directory=fields.text("directory"),
        )

    def __repr__(self) -> str:
        return f"RegistrySettings(username={self.username!r}, ...)"


class Rule(NamedTuple):
    """Tags of one repository, or of all under a prefix, and where they go."""

    source: Location
    destinations: tuple[Location, ...]
    prefix: bool = False
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    tags: TagSelection = TagSelection()
    optional: bool = False  # its one repository may have none of these tags

    @classmethod
    def parse(cls, data: object) -> Self:
        fields = Fields(data, "A rule", cls._fields)
        prefix = fields.flag("prefix")
        destinations = fields.texts("destinations")
        if not destinations:
            raise ConfigError("A rule needs at least one destination.", "destinations")
        for key in ("include", "exclude"):
            if fields.texts(key) and not prefix:
                raise ConfigError(f"{key!r} picks repositories, so it needs a prefix.", key)
        return cls(
            source=_location(fields.text("source"), prefix, "source"),
            destinations=tuple(_location(text, prefix, "destinations") for text in destinations),
            prefix=prefix,
            include=fields.texts("include"),
            exclude=fields.texts("exclude"),
            tags=TagSelection.parse(fields.mapping("tags")),
            optional=fields.flag("optional"),
        )


class ImageSpec(NamedTuple):
    """One image and one destination. With a digest it is pinned, whatever its tag says now."""

    source: Reference
    destination: Reference
    source_digest: str = ""
    # What the tag had when the image was chosen ("" for nothing). No other digest is replaced.
    expected: str | None = None
    fallbacks: tuple[Location, ...] = ()  # other repositories that may hold the digest

    @classmethod
    def parse(cls, data: object) -> Self:
        fields = Fields(data, "An image", cls._fields)
        source = Reference.parse(fields.text("source"))
        digest = fields.text("source_digest") or ("" if source.tag else source.name)
        return cls(
            source=source,
            destination=Reference.parse(fields.text("destination")),
            source_digest=digest and check_digest(digest),
            expected=fields.optional_text("expected"),
            fallbacks=tuple(map(Location.parse, fields.texts("fallbacks"))),
        )


class EarlierAttempts(NamedTuple):
    """What a resumed job had done before, so that its progress covers the whole run."""

    images: int = 0
    bytes_sent: int = 0
    bytes_saved: int = 0
    failed_at_first: bool = False  # the first host lacks something that is not tried again


class JobSpec(NamedTuple):
    action: str
    registries: dict[Location, RegistrySettings]
    rules: tuple[Rule, ...]
    images: tuple[ImageSpec, ...]
    platforms: tuple[Platform, ...]
    no_index: bool  # send the one wanted platform as a plain image
    referrers: bool
    overwrite: bool
    deep: bool
    dry_run: bool
    force: bool  # write manifests even where nothing changed
    retries: int
    idle_timeout: float
    cache: str
    blocks: dict[tuple[str, str], str]  # for a destination and a digest, why it may not go there
    skip_blocked: bool  # leave such images out, rather than fail them
    log_unchanged: bool  # a line for each image that was in place
    signed_by: dict[str, str]  # for a destination's host, keys of which one must have signed
    immutable: dict[str, dict[str, str]]  # hosts whose tags never move, with those on record
    echoes: set[tuple[str, str]]  # a destination, and a digest that came from there
    all_or_none: bool  # copy nothing unless the source has every image
    first: str  # a host that gets all its images before any other gets one
    earlier: EarlierAttempts
    tags: dict[Location, list[str]]  # to verify, by repository
    other_tags: bool  # also read the tags beside them

    @classmethod
    def parse(cls, data: object) -> Self:
        fields = Fields(data, "A job", (*cls._fields, "lease"))
        retries = fields.number("retries", least=0)
        job = cls(
            action=fields.text("action") or "sync",
            registries={
                Location.parse(name): RegistrySettings.parse(settings)
                for name, settings in fields.mapping("registries").items()
            },
            rules=tuple(map(Rule.parse, fields.items("rules"))),
            images=tuple(map(ImageSpec.parse, fields.items("images"))),
            platforms=tuple(map(Platform.parse, fields.texts("platforms"))),
            no_index=fields.flag("no_index"),
            referrers=fields.flag("referrers", True),
            overwrite=fields.flag("overwrite", True),
            deep=fields.flag("deep"),
            dry_run=fields.flag("dry_run"),
            force=fields.flag("force"),
            retries=3 if retries is None else retries,
            idle_timeout=fields.seconds("idle_timeout", 30),
            cache=fields.text("cache"),
            blocks={(to, digest): why for to, digest, why in fields.items("blocks")},
            skip_blocked=fields.flag("skip_blocked"),
            log_unchanged=fields.flag("log_unchanged", True),
            signed_by=fields.mapping("signed_by"),
            immutable=fields.mapping("immutable"),
            echoes={(to, digest) for to, digest in fields.items("echoes")},
            all_or_none=fields.flag("all_or_none"),
            first=fields.text("first"),
            earlier=EarlierAttempts(**fields.mapping("earlier")),
            tags={Location.parse(name): tags for name, tags in fields.mapping("tags").items()},
            other_tags=fields.flag("other_tags"),
        )
        job._check()
        return job

    def sources(self) -> set[Location]:
        by_name = {image.source.location for image in self.images}
        return {rule.source for rule in self.rules} | by_name | self.tags.keys()

    def destinations(self) -> set[Location]:
        by_rule = {location for rule in self.rules for location in rule.destinations}
        return by_rule | {image.destination.location for image in self.images}

    def settings_for(self, location: Location) -> RegistrySettings:
        """The entry for the longest "host/namespace" that holds this repository."""
        while location not in self.registries and location.path:
            location = Location(location.host, location.path.rpartition("/")[0])
        return self.registries.get(location, RegistrySettings())

    def _check(self) -> None:
        if self.action not in ("sync", "verify", "inspect"):
            raise ConfigError(
                f"{self.action!r} is not an action. Use sync, verify or inspect.", "action"
            )
        if self.action == "inspect" and len(self.registries) != 1:
            raise ConfigError("Give exactly one registry to inspect.", "registries")
        for location in {*self.sources(), *self.destinations(), *self.registries}:
            if location.host.startswith(LAYOUT) and not self.settings_for(location).directory:
                raise ConfigError(f"{location.host} needs a directory.", "directory")


def _location(text: str, prefix: bool, field: str) -> Location:
    try:
        location = Location.parse(text)
    except ConfigError as error:
        raise ConfigError(str(error), field) from None
    if not (prefix or location.is_repository):
        raise ConfigError(f"{text!r} names no repository. Write it like host/name.", field)
    return location
