package app

import app.report.summarize

fun main() {
    println(summarize(listOf(300.0, 330.5, 331.0)))
}
