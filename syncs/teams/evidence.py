"""Who holds which role, grant and token. The page and the exports read the same columns."""

from typing import Any

from django.contrib.auth.models import Group, User
from django.db.models import Case, Func, OuterRef, QuerySet, Subquery, TextField, Value, When

from portal.accounts.roles import ADMINISTRATOR
from portal.accounts.tokens import ApiToken
from portal.history.filters import ListFilter
from syncs.models import Grant, Region, Team


class Joined(Func):
    """An aggregate that Django does not know as one, so that it adds no GROUP BY."""

    function = "GROUP_CONCAT"
    template = "%(function)s(%(expressions)s, ', ')"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, function="STRING_AGG")


def _names(records: QuerySet[Any], field: str = "name") -> Subquery:
    return Subquery(records.order_by().annotate(names=Joined(field)).values("names"))


_APPROVED = Team.approves.through.objects.filter(team__members=OuterRef(OuterRef("pk")))
OF_USER = {
    "kind": Case(
        When(service_account__isnull=False, then=Value("service account")),
        When(identity__isnull=False, then=Value("single sign-on")),
        default=Value("password"),
    ),
    "state": Case(When(is_active=True, then=Value("active")), default=Value("deactivated")),
    "roles": Case(
        When(is_superuser=True, then=Value(ADMINISTRATOR)),
        default=_names(Group.objects.filter(user=OuterRef("pk"))),
        output_field=TextField(),
    ),
    "team_names": _names(Team.objects.filter(members=OuterRef("pk"))),
    "approves": _names(Region.objects.filter(pk__in=_APPROVED.values("region"))),
}
MEMBERS_OF_GRANT = _names(User.objects.filter(teams=OuterRef("team")), "username")


class UserFilter(ListFilter[User]):
    model = User
    time_field = "date_joined"
    columns = {}


class GrantFilter(ListFilter[Grant]):
    model = Grant
    time_field = "created_at"
    columns = {}


class TokenFilter(ListFilter[ApiToken]):
    model = ApiToken
    time_field = "created_at"
    columns = {}
