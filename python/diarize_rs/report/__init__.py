"""A result as one self-contained web page."""

from .page import html_report

__all__ = ["html_report"]
