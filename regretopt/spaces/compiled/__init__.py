"""A model compiled once into a decomposable AND/OR circuit, on which optimising, counting and sampling are one pass."""
