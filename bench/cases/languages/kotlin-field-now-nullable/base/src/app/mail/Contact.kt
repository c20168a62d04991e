package app.mail

data class Contact(val name: String, val email: String)
