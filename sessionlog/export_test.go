package sessionlog

// SmallRing makes a spool that a test can fill.
var SmallRing = Options{ringSize: minRingSize}
