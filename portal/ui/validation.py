from django.core.exceptions import ValidationError


def messages_by_field(error: ValidationError) -> dict[str, list[str]]:
    """Whichever way it was raised. Messages of no field are under NON_FIELD_ERRORS."""
    return ValidationError(error.update_error_dict({})).message_dict
