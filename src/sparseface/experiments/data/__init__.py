"""Load labeled samples from directories, CSV, `.npz` and `.mat` files."""
