"""Request and response bodies. Their docstrings are the API reference served at /docs."""
