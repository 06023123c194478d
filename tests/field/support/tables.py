"""Cases that differ only in their data."""

from harness import case


def rows(**table):
    """Declares a case for each `name=(description, *data)`, which runs `check(lab, *data)`."""

    def declare(check):
        for name, (description, *data) in table.items():

            def row(lab, data=data):
                check(lab, *data)

            row.__module__, row.__name__, row.__doc__ = check.__module__, name, description
            case(row)
        return check

    return declare
