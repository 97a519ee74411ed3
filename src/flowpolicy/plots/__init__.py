"""The figures, in one theme. Nothing that trains or scores imports this package."""
