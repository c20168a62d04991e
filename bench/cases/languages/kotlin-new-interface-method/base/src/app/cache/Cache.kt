package app.cache

interface Cache {
    fun get(key: String): String?

    fun put(key: String, value: String)
}

class MemoryCache : Cache {
    private val values = mutableMapOf<String, String>()

    override fun get(key: String): String? = values[key]

    override fun put(key: String, value: String) {
        values[key] = value
    }
}
