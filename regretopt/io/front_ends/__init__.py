"""The kinds of object that `load` accepts. `model/front_ends.py` has their interface and lists them."""
