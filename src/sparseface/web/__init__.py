"""The local web page and the HTTP API, over the same `Gallery` methods as the command line."""

lazy from sparseface.web.app import create_app

__all__ = ["create_app"]
