"""A Markdown table, printed a row at a time as its figures come."""


def print_row(*cells: object) -> None:
    print("|", " | ".join(" ".join(str(cell).split()).replace("|", r"\|") for cell in cells), "|", flush=True)


def print_head(*names: str) -> None:
    print_row(*names)
    print_row(*("---" for _ in names))
