"""Works out what the cells of a column mean: numbers, dates, ids or categories."""
