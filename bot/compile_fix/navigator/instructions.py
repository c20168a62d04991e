"""File Navigator and Instruction Extractor: agents select the build instructions, and convert them to a plan."""

import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath

from pydantic import BaseModel

from compile_fix.agent import Agent, Session, render_prompt
from compile_fix.agent.fetch import MAX_PAGES, PageFetcher, html_to_text
from compile_fix.errors import InvalidInputError
from compile_fix.navigator import docs
from compile_fix.navigator.plan import BuildPlan
from compile_fix.records import Environment
from compile_fix.registry import FILE_TYPES
from compile_fix.source.tree import Tree

MAX_INSTRUCTION_FILES = 3
MAX_LISTED_FILES = 120
MAX_LISTED_CODE_FILES = 5  # in one directory; more are only counted
MAX_EXCERPT_CHARACTERS = 5000

_BUILD_KEYWORD_PATTERN = re.compile(r"(?i)build|compil|install|make|configure|depend|requir")
_UNLISTED_FILE_PATTERN = re.compile(r"(?i)\.(png|jpe?g|gif|svg|ico|pdf|ttf|wav|po|gmo|\d|bin|gz|zip|vcx?proj.*)$")


class FileSelection(BaseModel):
    reason: str = ""
    files: list[str]


class ExtractedPlan(BuildPlan):
    links: tuple[str, ...] = ()


def has_source_files(tree: Tree) -> bool:
    return any(map(FILE_TYPES.is_compilation_unit, tree.files))


def can_use_model(session: Session, tree: Tree, environment: Environment) -> bool:
    """A model's commands never run on the host, and a tree without source files is not worth a request."""
    return bool(session.model) and environment.kind != "host" and has_source_files(tree)


def select_instruction_files(session: Session, tree: Tree, start: str) -> list[str]:
    """Two agents select independently. If their first files differ, each sees the other's selection and revises."""
    if "file-navigator" in session.settings.without:
        return docs.find_guides(tree, start)[:MAX_INSTRUCTION_FILES]
    agents = [Agent(session, "file-navigator") for _ in range(2)]

    def request_selections(prompts: Sequence[str]) -> list[FileSelection]:
        with ThreadPoolExecutor(len(agents)) as pool:
            return list(pool.map(lambda agent, prompt: agent.request_answer(prompt, FileSelection), agents, prompts))

    outline = format_file_outline(tree)
    prompts = [render_prompt("file-navigator", outline=outline, start=start, agent_index=index) for index in range(2)]
    selections = request_selections(prompts)
    if selections[0].files[:1] != selections[1].files[:1]:
        prompts = [render_prompt("file-navigator-round", other=other) for other in reversed(selections)]
        selections = request_selections(prompts)
    votes = Counter(path for selection in selections for file in selection.files if (path := tree.resolve_path(file)))
    return [path for path, _ in votes.most_common(MAX_INSTRUCTION_FILES)]


def extract_plan(session: Session, tree: Tree, files: Sequence[str]) -> BuildPlan | None:
    """Request a plan from `files` and from the pages that they link to."""
    if "instruction-extractor" in session.settings.without:
        return None
    texts = {file: _create_excerpt(tree.read_text(file)) for file in files}
    online = "links" not in session.settings.without
    agent = Agent(session, "instruction-extractor")
    prompt = agent.render_prompt(outline=format_file_outline(tree), texts=texts, online=online)
    plan = agent.request_answer(prompt, ExtractedPlan)

    # Only URLs that occur verbatim in `files` are fetched, so that a model cannot put data into a request.
    allowed_urls = {url.rstrip(".,") for url in re.findall(r"https?://[^\s<>()\[\]\"'`]+", "\n".join(texts.values()))}
    if online and (urls := [url for url in dict.fromkeys(plan.links) if url in allowed_urls][:MAX_PAGES]):
        fetcher = PageFetcher(session.deadline)
        pages = {url: _fetch_excerpt(fetcher, url) for url in urls}
        plan = agent.request_answer(render_prompt("instruction-extractor-pages", pages=pages), ExtractedPlan)
    return plan if plan.commands else None


def format_file_outline(tree: Tree) -> str:
    """List the files nearest the root, with one line for each directory."""
    paths = list(map(PurePosixPath, tree.files))
    paths.sort(key=lambda path: (len(path.parts), not _BUILD_KEYWORD_PATTERN.search(path.name)))
    code_counts = Counter(path.parent for path in paths if FILE_TYPES.is_code(path.name))
    large_directories = {directory for directory, count in code_counts.items() if count > MAX_LISTED_CODE_FILES}
    listed_paths = [path for path in paths if not (FILE_TYPES.is_code(path.name) and path.parent in large_directories)]
    listed_paths = [path for path in listed_paths if not _UNLISTED_FILE_PATTERN.search(path.name)]
    largest = code_counts.most_common(10)
    rows = {directory: [f"({count} code files)"] for directory, count in largest if count > MAX_LISTED_CODE_FILES}
    for path in listed_paths[:MAX_LISTED_FILES]:
        rows.setdefault(path.parent, []).append(path.name)
    return "\n".join(f"{directory}/: {' '.join(names)}" for directory, names in sorted(rows.items()))


def _fetch_excerpt(fetcher: PageFetcher, url: str) -> str:
    try:
        return _create_excerpt(fetcher.fetch_text(url))
    except InvalidInputError as error:
        return str(error)


def _create_excerpt(text: str) -> str:
    """Shorten a long `text` to the paragraphs with the most build keywords, and those that follow them."""
    text = text[: docs.MAX_GUIDE_CHARACTERS]
    if text.lstrip().lower().startswith(("<!doctype html", "<html")):
        text = html_to_text(text)
    if len(text) <= MAX_EXCERPT_CHARACTERS:
        return text
    paragraphs = [paragraph[:1500] for paragraph in re.split(r"\n\s*\n", text)]
    keyword_counts = [
        len(_BUILD_KEYWORD_PATTERN.findall(paragraph)) + docs.count_build_commands(paragraph)
        for paragraph in paragraphs
    ]

    def get_keyword_density(index: int) -> float:
        return sum(keyword_counts[max(index - 1, 0) : index + 1]) / (len(paragraphs[index]) + 200)

    selected_indexes, remaining_characters = [], MAX_EXCERPT_CHARACTERS
    for index in sorted(range(len(paragraphs)), key=get_keyword_density, reverse=True):
        if (remaining_characters := remaining_characters - len(paragraphs[index])) < 0:
            break
        selected_indexes.append(index)
    return "\n\n".join(paragraphs[index] for index in sorted(selected_indexes))
