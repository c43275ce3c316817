"""A user's own account."""

from typing import cast

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from campaigns.services import people


@never_cache
def account(request: HttpRequest) -> HttpResponse:
    user, token = cast(User, request.user), None
    if "revoke" in request.POST:
        people.revoke_token(user, request.POST["revoke"])
    elif request.method == "POST":
        token = people.issue_token(user)
    return render(request, "registration/account.html", {"token": token, "tokens": user.api_tokens.all()})
