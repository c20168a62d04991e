package app.ledger

sealed interface Entry {
    data class Deposit(val cents: Int) : Entry

    data class Withdrawal(val cents: Int) : Entry
}
