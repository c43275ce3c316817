#!/usr/bin/env python3
"""Quadrat's commands, and Django's, from a checkout."""

from quadrat.cli import main

if __name__ == "__main__":
    main()
