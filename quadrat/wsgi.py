"""The web application."""

from django.core.wsgi import get_wsgi_application

import quadrat.celery  # noqa: F401  (makes it the app that jobs are sent through)

application = get_wsgi_application()
