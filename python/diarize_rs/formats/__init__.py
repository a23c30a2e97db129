"""Reading and writing the file formats, on plain turns and words."""
