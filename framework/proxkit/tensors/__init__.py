"""Problems that hold arrays of a library other than NumPy. Nothing here imports torch."""
