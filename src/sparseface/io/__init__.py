"""File input and output: image and video decoding, directory listing, and XMP metadata."""
