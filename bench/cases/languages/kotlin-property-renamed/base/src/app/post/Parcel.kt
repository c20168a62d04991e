package app.post

data class Parcel(val weight: Int, val height: Int)

fun formatLabel(parcel: Parcel): String = "${parcel.weight / 1000} kg"
