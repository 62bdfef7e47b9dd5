from grpc import StatusCode


class RequestError(Exception):
    """A request that is refused, with the status that TF Serving would give it."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def invalid(message: str) -> RequestError:
    return RequestError(StatusCode.INVALID_ARGUMENT, message)
