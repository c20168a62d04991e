package app.ledger

fun getBalance(entries: List<Entry>): Int =
    entries.sumOf { entry ->
        when (entry) {
            is Entry.Deposit -> entry.cents
            is Entry.Withdrawal -> -entry.cents
        }
    }
