"""How much one request may hold."""

UPLOAD_MEGABYTES = 200
JSON_BYTES = 64_000
MOST_FILES = 1000
