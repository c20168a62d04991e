import base64


def encode_token(text: str) -> str:
    return base64.urlsafe_b64encode(text.encode()).decode()


def decode_token(text: str) -> str:
    return base64.urlsafe_b64decode(text).decode()
