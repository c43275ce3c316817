"""Field data on its way out, in sheets that import back."""
