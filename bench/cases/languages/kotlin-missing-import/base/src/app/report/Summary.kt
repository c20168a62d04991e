package app.report

fun summarize(paces: List<Double>): String {
    return "${paces.size} runs"
}
