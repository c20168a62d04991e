from blog.slug import slugify


def get_file_name(title: str) -> str:
    return f"{slugify(title)}.html"
