"""Labels of answers, and the stored agreement of each judge with them."""
