package app

import app.cache.MemoryCache
import app.cache.ScopedCache

fun main() {
    val shared = MemoryCache()
    val scoped = ScopedCache(shared, "eu")
    shared.put("rate", "kept")
    scoped.put("rate", "1.08")
    println(scoped.get("rate"))
    println(shared.get("rate"))
}
