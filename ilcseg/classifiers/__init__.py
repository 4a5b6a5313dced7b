"""From visual words to class scores, and how they are fitted."""
