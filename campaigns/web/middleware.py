from collections.abc import Callable

import pghistory
from django.http import HttpRequest, HttpResponse


class RecordChannel:
    """Notes, for the history of whatever a request changes, whether it came from a page or the API."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.method in ("GET", "HEAD"):
            return self.get_response(request)
        with pghistory.context(via="API" if request.path.startswith("/api/") else "page"):
            return self.get_response(request)
