package app.time

/** Formats a number of seconds as minutes and seconds. */
fun Int.toClockText(): String = "${this / 60}:${(this % 60).toString().padStart(2, '0')}"
