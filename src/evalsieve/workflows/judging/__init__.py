"""Labels of answers, and a judge measured against them."""
