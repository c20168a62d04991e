package app

import app.ledger.Entry
import app.ledger.getBalance

fun main() {
    val entries = listOf(Entry.Deposit(100), Entry.Withdrawal(30))
    println(getBalance(entries))
}
