"""Shows users' names where they could be taken for something else."""


def printable(name: object, longest: int | None = None) -> str:
    """Return a name with its control characters escaped, and its middle cut if it is too long."""
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(name))
    if longest is None or len(text) <= longest:
        return text
    half = (longest - 1) // 2
    return f"{text[:half]}…{text[-half:]}"
