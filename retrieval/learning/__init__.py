"""Learners, selectors, validation and fitted models. The learning libraries are imported only when one is fitted."""
