"""The job record, its runner and its Celery task."""
