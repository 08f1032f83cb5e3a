"""Detection and inpainting of occluded face regions."""
