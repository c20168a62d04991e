package app.cache

/** Keeps its keys apart from those of other users of [inner]. */
class ScopedCache(private val inner: Cache, private val scope: String) : Cache {
    override fun get(key: String): String? = inner.get("$scope/$key")

    override fun put(key: String, value: String) = inner.put("$scope/$key", value)
}
