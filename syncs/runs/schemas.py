"""What every call that starts a sync takes."""

from django.core.exceptions import ValidationError
from ninja import Field, Schema

from syncs.models.image_list import list_line
from syncs.models.request import Mode

MAX_TASKID_LENGTH = 200


class Keyed(Schema, extra="forbid"):
    taskid: str | int | None = Field(
        default=None, description="Your own key: sending it again returns the same run."
    )
    reason: str = Field(default="", description="Or a ticket. Whoever approves the run sees it.")

    def key(self) -> str:
        taskid = "" if self.taskid is None else str(self.taskid)
        if len(taskid) > MAX_TASKID_LENGTH or not taskid.isprintable():
            message = f"Use up to {MAX_TASKID_LENGTH} printable characters."
            raise ValidationError({"taskid": message})
        return taskid


class Rename(Schema, extra="forbid"):
    source: str
    destination: str = Field("", description="repository:tag, or only a repository or a :tag.")

    def __str__(self) -> str:
        return list_line(self.source, self.destination)


class Previewable(Schema, extra="forbid"):
    dry_run: bool = Field(default=False, description="Only preview it. Then confirm the preview.")

    def mode(self) -> Mode:
        return Mode.PREVIEW if self.dry_run else Mode.SYNC
