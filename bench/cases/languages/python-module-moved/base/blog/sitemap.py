from blog.slug import slugify


def get_url(title: str) -> str:
    return f"/posts/{slugify(title)}"
