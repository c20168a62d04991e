package app

import app.mail.Contact
import app.mail.listRecipients

fun main() {
    val contacts = listOf(Contact("Ada", "Ada@Example.com"))
    println(listRecipients(contacts).joinToString(";"))
}
