package app.mail

/** Returns each address that a newsletter is sent to. */
fun listRecipients(contacts: List<Contact>): List<String> = contacts.map { it.email.lowercase() }.distinct()
