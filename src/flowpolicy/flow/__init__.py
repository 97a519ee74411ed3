"""The conditional flow v(z, t | observation). Time runs from noise (t = 0) to data (t = 1)."""
