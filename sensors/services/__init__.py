"""Each service authorises, validates and writes in one transaction, and never sees a request."""
