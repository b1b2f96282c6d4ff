"""Whose fault a failure is decides what happens to the batch."""


class TrainingError(Exception):
    """The batch cannot be trained on. The pipeline is told why, and moves on."""


class SetupError(Exception):
    """This trainer was started wrongly. It stops, and leaves the batch to one that was not."""


def diverged(what: str) -> TrainingError:
    return TrainingError(
        f"training diverged ({what} is not finite) and wrote nothing; "
        "lower learning_rate, or check the batch's advantages and temperatures"
    )
