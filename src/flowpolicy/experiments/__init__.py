"""What the pipeline's notebooks call. It needs the `pipeline` extra, and a checkout of the project."""
