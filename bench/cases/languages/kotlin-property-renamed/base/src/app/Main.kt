package app

import app.post.Parcel
import app.post.formatLabel
import app.post.getPostage

fun main() {
    val parcel = Parcel(2000, 35)
    println(formatLabel(parcel))
    println("${getPostage(parcel)} cents")
}
