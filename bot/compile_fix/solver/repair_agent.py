"""The model's conversation: a first request that should suffice, then further turns with tools."""

from pydantic import BaseModel

from compile_fix.agent import Agent, Done, Session, Tool, ToolResult, tools, truncate_middle
from compile_fix.dependencies.source import DependencySource
from compile_fix.errors import AgentStoppedError, InvalidInputError
from compile_fix.records import Build, ExitCause, Message, Task
from compile_fix.solver import context
from compile_fix.solver.generators import LockfileGenerator
from compile_fix.solver.submission import Accepted, BuildFailed, Rejected, SubmitCallback, is_submittable
from compile_fix.source.tree import Tree
from compile_fix.workspace import Workspace

MAX_BUILDS_WITHOUT_PROGRESS = 3
MAX_MANIFEST_REVIEWS = 2
MAX_INSTRUCTION_CHARACTERS = 2400


class BuildArguments(BaseModel):
    pass


class ManifestReview(BaseModel):
    reason: str
    accept: bool


class RepairAgent:
    """Builds the edits when a turn ends, and submits a passing build at once, so that one model call can suffice."""

    def __init__(
        self,
        session: Session,
        task: Task,
        workspace: Workspace,
        build: Build,
        dependencies: DependencySource,
        generator: LockfileGenerator,
        submit: SubmitCallback,
    ) -> None:
        dependencies.load_packages(build)
        self._dependencies, self._generator = dependencies, generator
        self.task, self.workspace, self.build, self._submit = task, workspace, build, submit
        self._built_state = self._get_state()
        self._submitted_state: object = None
        self._min_error_count, self._builds_without_progress = len(build.diagnostics), 0
        self._cause, self._was_reminded = "", False
        self._problem, self._manifest_error = "", ""
        self._manifest_reviews: dict[bytes, ManifestReview] = {}  # by patch
        all_tools = [
            tools.create_edit_tool(workspace, session.settings.protected_paths),
            *tools.create_read_tools(workspace.tree, lambda: dependencies.tree, dependencies.old_tree),
            Tool("build", "Rebuild.", BuildArguments, self._run_build_tool),
            tools.create_shell_tool(workspace),
            # Installing the old library would make a patch pass here and fail in CI.
            *([] if dependencies.is_migration else [tools.create_install_tool(workspace)]),
        ]
        self.conversation = Agent(session, "solver", tools=all_tools, transcript=session.episode.main_transcript)

    def render_problem(self, rejection: str = "") -> str:
        values = context.create_prompt_values(self.task, self.workspace.tree, self.build, self._dependencies)
        # A later problem can quote the model's edits.
        self._problem = self._problem or "\n".join(str(values[key]) for key in ("errors", "upgrades", "api"))
        settings = self.conversation.session.settings
        instructions = truncate_middle(settings.instructions, MAX_INSTRUCTION_CHARACTERS)
        return self.conversation.render_prompt(
            **values, rejection=rejection, protected_paths=settings.protected_paths, instructions=instructions
        )

    def run_until_done(self, prompt: str, *, stop_if_stalled: bool) -> bool:
        """Return True once a submission is accepted, or False if the builds show no progress."""
        self._builds_without_progress = 0

        def check_turn(reply: Message) -> Done[bool] | Message | None:
            feedback = self._handle_turn(reply)
            is_stalled = stop_if_stalled and self._builds_without_progress >= MAX_BUILDS_WITHOUT_PROGRESS
            return Done(False) if is_stalled and not isinstance(feedback, Done) else feedback

        first_message = Message(role="user", content=prompt, diagnostic_count=len(self.build.diagnostics))
        return self.conversation.run_until_done(first_message, check_turn)

    def _handle_turn(self, reply: Message) -> Done[bool] | Message | None:
        if edits := [call for call in reply.tool_calls if call.name == "edit"]:
            causes = (str(call.arguments.get("cause") or "") for call in edits)
            self._cause = self._cause or next(filter(None, causes), reply.content)
            if any(result.is_error for result in self.conversation.messages[-len(reply.tool_calls) :]):
                return None  # an incomplete repair must not be submitted, even if it compiles
        if self._get_state() != self._built_state and not is_submittable(self._rebuild_tree()):
            return self._create_failure_message()
        if is_submittable(self.build) and self._submitted_state != self._get_state():
            return self._submit_edits(self._cause or reply.content)
        if reply.tool_calls:
            return None
        if self._was_reminded:
            reason = truncate_middle(" ".join(reply.content.split()), 300)
            raise AgentStoppedError(f"The model gave up: {reason}", ExitCause.GAVE_UP)
        self._was_reminded = True
        return Message(role="user", content="Nothing changed. Call edit, or say in a sentence why there is no fix.")

    def _submit_edits(self, cause: str) -> Done[bool] | Message:
        result = self._submit(cause)
        self._built_state = self._submitted_state = self._get_state()
        self._builds_without_progress += 1
        self._was_reminded = True  # a model that has submitted edits knows the tool
        match result:
            case Accepted():
                return Done(True)
            case BuildFailed(build):
                self.build = build
                return self._create_failure_message()
            case Rejected(reason, is_regression=True):
                advice = "Correct the patch, or say in a sentence why the breaking commit itself is at fault."
                return Message(role="user", content=f"It builds, but a check fails.\n{reason}\n{advice}")
            case Rejected(reason):
                self._cause = ""
                return Message(role="user", content=f"It builds, but was rejected. Your edits remain.\n{reason}")

    def _run_build_tool(self, _: BuildArguments) -> ToolResult:
        build = self._rebuild_tree()
        return ToolResult("It builds." if build.ok else self._format_failure(), len(build.diagnostics))

    def _rebuild_tree(self) -> Build:
        previous, self._manifest_error = self.build, ""
        try:
            is_installed = self._generator.follow_manifest_edits(previous, self._review_manifests)
            self.build = self.workspace.run_build()
            if self._generator.follow_manifest_edits(self.build, self._review_manifests):  # its lockfile is stale
                self.build = self.workspace.run_build()
            if is_installed:
                self._dependencies.reload_packages(previous if self.build.ok else self.build)
        except InvalidInputError as error:
            self.build = Build(status="failed")
            self._manifest_error = str(error)
        self._built_state = self._get_state()
        if self.build.ok:
            return self.build
        if 0 < len(self.build.diagnostics) < self._min_error_count or _has_advanced(previous, self.build):
            self._min_error_count, self._builds_without_progress = len(self.build.diagnostics), 0
        else:
            self._builds_without_progress += 1
        return self.build

    def _review_manifests(self, tree: Tree) -> None:
        """Raise `InvalidInputError` unless the judge's model lets the manifest edits in `tree` be fetched."""
        session, patch = self.conversation.session, tree.create_patch()
        if patch not in self._manifest_reviews:
            if not session.judge_model or len(self._manifest_reviews) == MAX_MANIFEST_REVIEWS:
                raise InvalidInputError("The edits to manifests need a review, and none is left. Change only versions.")
            agent = Agent(session, "manifest-review", model=session.judge_model)
            prompt = agent.render_prompt(problem=self._problem, patch=patch.decode(errors="replace"))
            self._manifest_reviews[patch] = agent.request_answer(prompt, ManifestReview)
        if not (review := self._manifest_reviews[patch]).accept:
            raise InvalidInputError(f"A review refused to fetch what the edited manifests declare: {review.reason}")

    def _create_failure_message(self) -> Message:
        return Message(role="user", content=self._format_failure(), diagnostic_count=len(self.build.diagnostics))

    def _format_failure(self) -> str:
        if self._manifest_error:
            return self._manifest_error
        code = context.format_code(
            self.workspace.tree,
            self.build,
            context.MAX_CODE_CHARACTERS // 2,
            dependencies=self._dependencies,
            shown_text="\n".join(message.content for message in self.conversation.messages),
        )
        api = context.format_api(self.workspace.tree, self.build, self._dependencies, context.MAX_API_CHARACTERS // 3)
        return f"The build fails:\n{context.format_errors(self.build)}\n{code}\n{api}".strip()

    def _get_state(self) -> object:
        return dict(self.workspace.tree.edits), self.workspace.recipe.packages


def _has_advanced(previous: Build, current: Build) -> bool:
    """Return whether all previous errors are gone, and more commands succeeded before the new ones."""
    fingerprints = {error.fingerprint for error in current.diagnostics}
    are_all_new = bool(fingerprints) and fingerprints.isdisjoint(error.fingerprint for error in previous.diagnostics)
    return are_all_new and _count_successful_commands(current) > _count_successful_commands(previous)


def _count_successful_commands(build: Build) -> int:
    return sum(not invocation.status for invocation in build.invocations)
