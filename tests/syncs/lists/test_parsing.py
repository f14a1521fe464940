import pytest
from django.core.exceptions import ValidationError

from syncs.models.image_list import MAX_ENTRIES, Entry, parse_list, tidy_list
from tool.oci.reference import Location

EAST = Location("east.test:5000")
DIGEST = "sha256:" + "ab" * 32
PASTED = (
    "\ufeff# The release\r\n\r\n"
    "  EAST.test:5000/Pay/API:V2 , pay/web:2;  # both\r\n"
    f'- "https://east.test:5000/pay/cron:2@{DIGEST}"\r\n'
    "pay/api:V2\r\n"
    "pay/job:b812 -> pay/worker:2, pay/db:2=:stable\r\n"
    f"/docker.io/nginx@{DIGEST} => nginx:1.27\r\n"
)


def test_a_list_works_as_people_paste_it():
    assert parse_list(PASTED, EAST) == (
        Entry("pay/api", "V2", "", "pay/api", "V2"),
        Entry("pay/web", "2", "", "pay/web", "2"),
        Entry("pay/cron", "2", DIGEST, "pay/cron", "2"),
        Entry("pay/job", "b812", "", "pay/worker", "2"),
        Entry("pay/db", "2", "", "pay/db", "stable"),
        Entry("docker.io/nginx", "", DIGEST, "nginx", "1.27"),
    )


def test_a_tidied_list_keeps_its_comments_and_outlives_a_change_of_host():
    tidy = tidy_list(PASTED, EAST)
    assert tidy.startswith("# The release\n\npay/api:V2, pay/web:2 # both\n")
    assert parse_list(tidy, Location("moved.test")) == parse_list(PASTED, EAST)
    assert tidy_list(tidy, EAST) == tidy


def test_a_full_name_must_be_under_the_sources_path():
    library = Location("docker.io", "library")
    assert str(parse_list("index.docker.io/library/nginx:1", library)[0]) == "nginx:1"
    with pytest.raises(ValidationError, match="is not under the source"):
        parse_list("docker.io/other/nginx:1", library)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pay/web", "has no tag"),
        ("pay/web:", "not a legal tag"),
        (":2", "not a legal repository"),
        ("pay/../web:2", "not a legal repository"),
        ("pay/web:2@sha256:abc", "not a digest"),
        (f"pay/web@{DIGEST}", "needs a tag"),
        (f"pay/web:2 -> web:2@{DIGEST}", "digest of its source"),
        ("ghcr.io/pay/web:2", "not under the source"),
        ("pay/web:2 ->", "Write a rename"),
        ("pay/web:2 -> west.test/web:2", "destination's host"),
        ("pay/web:2 -> pay/api", "Line 1 already sends another image to pay/api:2"),
    ],
)
def test_a_malformed_line_is_named_by_its_number(line, cause):
    with pytest.raises(ValidationError) as refusal:
        parse_list(f"pay/api:2\n\n{line}\npay/db:2", EAST)
    (message,) = refusal.value.messages
    assert message.startswith("Line 3: ")
    assert cause in message


def test_a_list_has_a_limit():
    lines = [f"app:{number}" for number in range(MAX_ENTRIES + 1)]
    assert len(parse_list("\n".join(lines[1:]), EAST)) == MAX_ENTRIES
    with pytest.raises(ValidationError, match="up to 2,000 images"):
        parse_list("\n".join(lines), EAST)
