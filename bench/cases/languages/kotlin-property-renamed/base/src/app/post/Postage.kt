package app.post

private const val BASE_CENTS = 250

fun getPostage(parcel: Parcel): Int = BASE_CENTS + parcel.weight / 10
