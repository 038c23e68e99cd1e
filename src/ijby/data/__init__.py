"""Types, Vectors and Frames, their memory, and the boundaries with Python, NumPy and Arrow."""
