"""How agents settle something among themselves: by count, by bid or by handing over."""
