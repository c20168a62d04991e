package app.upload

import app.retry.RetryPolicy

fun createUploadPolicy(): RetryPolicy = RetryPolicy().waitSeconds(5)
