def remove_expired() -> None:
    pass
