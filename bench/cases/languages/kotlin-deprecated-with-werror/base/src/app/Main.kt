package app

import app.upload.createUploadPolicy

fun main() {
    println(createUploadPolicy().delayMillis)
}
