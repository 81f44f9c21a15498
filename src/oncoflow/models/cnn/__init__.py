"""The convolutional network, and the tree of binary classifiers that it is used in."""
