"""A lead that runs its team by writing programs."""
