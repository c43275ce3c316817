"""`up`, and Django's own commands."""

from contextlib import suppress

import click

from quadrat.cli.common import installation, tell
from quadrat.home import Home, locked, write_private

FIRST_USER = "admin"


@click.command()
@click.option("--demo", is_flag=True, help="Load a simulated campaign, with three runs and their maps.")
@click.option("--port", default=8000, type=click.IntRange(0, 65535), show_default=True, help="0 picks a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
def up(demo: bool, port: int, host: str) -> None:
    """Start the site and a worker, until Ctrl-C."""
    from quadrat import serving

    with suppress(KeyboardInterrupt), serving.listen(host, port) as listener, installation() as home:
        password = _first_password(home)
        if demo:
            from exchange import demo as demonstration

            tell("Preparing the demo ...")
            with locked(home.state / "demo.lock"):
                demonstration.install()
        with serving.serving(home, listener, host) as children:
            tell(f"The data and the logs are in {home.path}. Ctrl-C stops everything.")
            if password:
                click.echo(f"Username: {FIRST_USER}\nPassword: {password}")
            click.echo(f"Ready: {serving.address(listener)}")
            serving.watch(children)


def _first_password(home: Home) -> str | None:
    """The first sign-in is shown at every start until its password is changed, so that it cannot be missed."""
    from django.contrib.auth.models import User
    from django.db import transaction

    from campaigns.access import OPERATOR
    from campaigns.services.people import create_account

    file = home.state / "first-password"
    with locked(home.state / "first-password.lock"), transaction.atomic():
        user = User.objects.filter(username__iexact=FIRST_USER).first()
        if not user and not User.objects.filter(is_superuser=True).exists():
            user, password = create_account(OPERATOR, FIRST_USER, site_admin=True)
            write_private(file, password)
        if user and file.exists() and user.check_password(file.read_text()):
            return file.read_text()
        file.unlink(missing_ok=True)
    return None


def django_command(name: str) -> click.Command | None:
    from django.core.management import execute_from_command_line, get_commands

    from quadrat.embedded.sharing import running
    from quadrat.installation import load_django

    @click.command(name, add_help_option=False, context_settings={"ignore_unknown_options": True})
    @click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
    def passed_on(arguments: tuple[str, ...]) -> None:
        # The migration commands are left to see the database as it is.
        with running(Home.current()) if "migrat" in name else installation():
            execute_from_command_line(["quadrat", name, *arguments])

    load_django()
    return passed_on if name in get_commands() else None
