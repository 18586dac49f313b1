"""Keeps text from data, models and scripts from steering the terminal."""

from dsagent.runtime.quoting import printable as printable
