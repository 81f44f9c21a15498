"""Classification trees, and the forests, bags and boosting built from them."""
