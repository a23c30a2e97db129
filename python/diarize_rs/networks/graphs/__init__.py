"""Reading and building graphs. These modules are slow to import, and needed only on first use."""
