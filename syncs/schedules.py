def fire_due() -> None:
    pass
