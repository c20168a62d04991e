package app.retry

data class RetryPolicy(val delayMillis: Long = 0) {
    fun waitSeconds(seconds: Long): RetryPolicy = copy(delayMillis = seconds * 1000)
}
