"""Every setting comes from the environment; docs/settings.md lists them."""

import re
import warnings
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from csp.constants import NONE, SELF

from portal.server.keys import stored_key

django_stubs_ext.monkeypatch()  # lets annotations such as ModelAdmin[Region] run
env = environ.FileAwareEnv()

PACKAGE_DIR = Path(__file__).resolve().parent
IN_CHECKOUT = not (PACKAGE_DIR / "templates").exists()
HOME_DIR = PACKAGE_DIR.parent / "data" if IN_CHECKOUT else Path.home() / ".local/share/transship"
DATA_DIR = Path(env.str("TRANSSHIP_DATA_DIR", "") or HOME_DIR).expanduser().resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)


def key(variable: str, file_name: str) -> str:
    # Read raw: env.str() takes a value that starts with "$" for another variable's name.
    return env.ENVIRON.get(variable, "").strip() or stored_key(DATA_DIR / file_name)


def number(variable: str, default: int, least: int = 1) -> int:
    text = env.ENVIRON.get(variable, "").strip() or str(default)
    if not (text.isdecimal() and int(text) >= least):
        raise SystemExit(f"{variable} must be a whole number, {least} or more, not {text!r}.")
    return int(text)


# Security

DEBUG = env.bool("TRANSSHIP_DEBUG", False)
SECRET_KEY = key("SECRET_KEY", "secret.key")
ENCRYPTION_KEY = key("TRANSSHIP_ENCRYPTION_KEY", "encryption.key")

SITE_URL = env.str("TRANSSHIP_URL", "").strip().rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += [host.strip() for host in env.list("TRANSSHIP_ALLOWED_HOSTS", default=[])]
if site_host := urlsplit(SITE_URL).hostname:
    ALLOWED_HOSTS.append(site_host)
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SITE_URL.startswith("https://")
TRUSTED_PROXIES = number("TRANSSHIP_TRUSTED_PROXIES", 0, least=0)

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
CSRF_FAILURE_VIEW = "portal.ui.pages.form_expired"

SIGN_IN_COOL_OFF_MINUTES = number("TRANSSHIP_SIGN_IN_COOL_OFF_MINUTES", 15)
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "portal.accounts.identities.PasswordPolicy",
    "django.contrib.auth.backends.ModelBackend",
    "syncs.rules.members.TeamBackend",
]
AXES_FAILURE_LIMIT = number("TRANSSHIP_SIGN_IN_ATTEMPTS", 5)
AXES_COOLOFF_TIME = timedelta(minutes=SIGN_IN_COOL_OFF_MINUTES)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # both: nobody can lock another out
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "portal.server.addresses.client_address"
AXES_USERNAME_CALLABLE = "portal.accounts.throttle.counted_name"
AXES_LOCKOUT_CALLABLE = "portal.accounts.throttle.refuse"
AXES_DISABLE_ACCESS_LOG = True  # portal.audit keeps the log
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

OIDC_ISSUER = env.str("TRANSSHIP_OIDC_ISSUER", "").strip()
OIDC_CLIENT_ID = env.str("TRANSSHIP_OIDC_CLIENT_ID", "").strip()
OIDC_CLIENT_SECRET = env.ENVIRON.get("TRANSSHIP_OIDC_CLIENT_SECRET", "").strip()
OIDC_SCOPES = env.str("TRANSSHIP_OIDC_SCOPES", "").strip() or "openid profile email"
OIDC_GROUPS_CLAIM = env.str("TRANSSHIP_OIDC_GROUPS_CLAIM", "").strip() or "groups"
OIDC_ROLES = [  # each group with its role
    (group.strip(), role.strip().capitalize())
    for pair in re.split(r"[;\n]", env.str("TRANSSHIP_OIDC_ROLES", ""))
    for group, _, role in [pair.rpartition("=")]
    if pair.strip()
]
OIDC_TOKEN_DAYS = number("TRANSSHIP_OIDC_TOKEN_DAYS", 30)
EMERGENCY_ADMIN = env.str(
    "TRANSSHIP_EMERGENCY_ADMIN", ""
).strip()  # then nobody else has a password
APPROVAL_HOURS = number("TRANSSHIP_APPROVAL_HOURS", 72)

AUDITED_MODELS: dict[str, list[str]] = {  # each with the fields that are only bookkeeping
    "auth.Group": [],
    "auth.User": ["last_login", "date_joined", "is_staff"],
    "portal.ApiToken": ["digest", "created_at", "last_used_on"],
    "syncs.Credential": [],
    "syncs.NoticeTarget": ["portal_url"],
    "syncs.Region": ["verify_due"],
    "syncs.Registry": [],
    "syncs.SyncPlan": ["next_due"],
    "syncs.Team": [],
}
AUDITED_PARTS = {  # each with the field that names its owner
    "portal.Identity": "user",
    "portal.ServiceAccount": "user",
    "syncs.Destination": "plan",
    "syncs.Grant": "team",
}

# The site

INSTALLED_APPS = [
    "portal",
    "portal.audit",
    "portal.jobs",
    "syncs",
    "exports",
    "axes",
    "django_q",
    "django_htmx",
    "ninja",
    "portal.ui.admin_site.Config",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "portal.audit.trail.remember_request",
    "portal.ui.middleware.viewer_time_zone",
    "portal.ui.middleware.whole_page_redirects",
    "portal.ui.repeats.ActOnce",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the templates inside the portal package.
        "DIRS": [PACKAGE_DIR.parent / "templates"] if IN_CHECKOUT else [],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.static",
                "portal.templatetags.portal",
                "syncs.templatetags.formats",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
ROOT_URLCONF = "portal.urls"
WEB_WORKERS = number("TRANSSHIP_WEB_WORKERS", 2)
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # so that there is no collectstatic step
TIME_ZONE = env.str("TRANSSHIP_TIME_ZONE", "UTC").strip()
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "apprise": {"propagate": False},  # it logs the URLs that it refuses, secrets and all
        "axes": {"level": "ERROR"},
        "django": {"level": "ERROR"},
        "portal": {"level": "INFO"},
    },
}

METRICS_TOKEN = env.ENVIRON.get("TRANSSHIP_METRICS_TOKEN", "").strip()

# Exports

EXPORT_KEEP_DAYS = number("TRANSSHIP_EXPORT_KEEP_DAYS", 7)
STORAGES = {
    "default": {
        "BACKEND": env.str("TRANSSHIP_STORAGE", "django.core.files.storage.FileSystemStorage"),
        "OPTIONS": env.json("TRANSSHIP_STORAGE_OPTIONS", {}),
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
MEDIA_ROOT = DATA_DIR / "exports"
FILE_UPLOAD_PERMISSIONS = 0o600

# The database

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
if env.ENVIRON.get("DATABASE_URL"):
    database = env.db()
else:
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "transship.sqlite3"}
if database["ENGINE"].endswith("sqlite3"):
    # Without IMMEDIATE, a transaction that reads and then writes fails instead of waiting.
    options = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA journal_mode=WAL",
    }
else:
    options = {"connect_timeout": 5}  # portal/server/database.py sets up each session
database["OPTIONS"] = options | database.get("OPTIONS", {})
DATABASES = {"default": database | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}

# Jobs

JOB_LANES = {  # each is a django-q2 cluster, with its cap on running jobs
    "sync": number("TRANSSHIP_SYNC_WORKERS", 5),
    "export": number("TRANSSHIP_EXPORT_WORKERS", 3),
    "verify": number("TRANSSHIP_VERIFY_WORKERS", 2),
    "short": number("TRANSSHIP_SHORT_WORKERS", 3),
}
JOB_KINDS = {
    "sync": "syncs.runs.job.SyncJob",
    "inspect": "syncs.registries.job.InspectJob",
    "preview": "syncs.runs.preview_job.PreviewJob",
    "check": "syncs.releases.job.CheckJob",
    "verify": "syncs.drift.job.VerifyJob",
    "settle": "syncs.drift.job.SettleJob",
    "notice": "syncs.notices.job.NoticeJob",
    "export": "exports.job.ExportJob",
}
RUN_PAGES = {
    "sync": "syncs.runs.pages.SyncPage",
    "inspect": "syncs.registries.pages.InspectPage",
    "preview": "syncs.runs.pages.PreviewPage",
    "check": "syncs.releases.pages.CheckPage",
    "verify": "syncs.drift.pages.VerifyPage",
    "settle": "syncs.drift.pages.SettlePage",
    "notice": "syncs.notices.pages.NoticePage",
    "export": "exports.pages.ExportPage",
}
PERIODIC_TASKS = [
    "syncs.plans.schedules.fire_due",
    "syncs.drift.verifications.verify_due",
    "syncs.history.pruning.prune",
    "syncs.approvals.decisions.expire_due",
    "exports.expiry.remove_expired",
]  # run each minute
KEEP_OUTPUT_DAYS = number("TRANSSHIP_KEEP_OUTPUT_DAYS", 0, least=0)  # 0: for ever
JOB_QUEUE_LIMIT = number("TRANSSHIP_QUEUE_LIMIT", 1000)
SYNC_RETRY_SECONDS = number("TRANSSHIP_RETRY_SECONDS", 300, least=0)
JOB_LEASE_SECONDS = number("TRANSSHIP_LEASE_SECONDS", 15, least=3)

Q_CLUSTER = {
    "name": "transship",
    "orm": "default",
    "broker_class": "portal.jobs.broker.LeaseBroker",
    "poll": 0.1,
    "queue_limit": 0,  # the broker already hands out no more than there are workers
    "save_limit": -1,  # TaskRun is the record
    "catch_up": False,
}
# django-q2 wants `retry` above `timeout`. Leases take the place of both.
warnings.filterwarnings("ignore", "Retry and timeout are misconfigured")
