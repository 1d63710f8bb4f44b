"""What can go wrong between a program and the sidecar."""


class CadmasError(Exception):
    """A call to the sidecar failed."""


class UnavailableError(CadmasError):
    """The sidecar gave no usable answer. The same call may succeed later."""


class TooLargeError(UnavailableError):
    """A proxy will not pass the request on because of its size."""


class RefusedError(CadmasError):
    """The sidecar refused the request, and would refuse it again."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})"
