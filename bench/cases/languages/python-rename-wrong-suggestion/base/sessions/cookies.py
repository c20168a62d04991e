from sessions import tokens


def create_cookie(user: str) -> str:
    return f"session={tokens.encode_token(user)}"
