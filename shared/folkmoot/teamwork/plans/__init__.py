"""Work that agents split into tasks with dependencies, and then carry out."""
