"""What the text in a column of cells means: numbers, dates or answers."""
