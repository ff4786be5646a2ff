"""A maze as StarCraft plays it: one marine, beacons and spider mines."""
