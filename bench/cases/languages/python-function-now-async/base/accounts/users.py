from accounts.audit import AuditLog


async def create_user(users: set[str], name: str, log: AuditLog) -> None:
    users.add(name)
    log.record(f"created:{name}")


async def delete_user(users: set[str], name: str, log: AuditLog) -> None:
    users.remove(name)
    log.record(f"deleted:{name}")
