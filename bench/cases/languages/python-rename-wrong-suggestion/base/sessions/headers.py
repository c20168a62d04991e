from sessions import tokens


def create_header(user: str) -> str:
    return f"Bearer {tokens.encode_token(user)}"
