"""The release. An editable install's metadata keeps the number that it was installed with, so it is not asked."""

__version__ = "0.2.0"
