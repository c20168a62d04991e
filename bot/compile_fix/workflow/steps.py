"""Evaluates a job's steps once, into concrete steps that can be replayed without a runner."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from compile_fix.analysis.commands import COMPILE_KINDS, TEST_KINDS, CommandKind
from compile_fix.errors import InvalidInputError
from compile_fix.records import Environment, Step
from compile_fix.sandbox.protocol import CommandResult
from compile_fix.workflow import actions, documents
from compile_fix.workflow.command_classifier import ScriptClassifier
from compile_fix.workflow.contexts import DEFAULT_TEMP_DIRECTORY, add_runner_context, get_step_variables
from compile_fix.workflow.documents import ActionSpec, StepSpec
from compile_fix.workflow.exports import Exports, StepRunner, capture_exports, parse_static_exports
from compile_fix.workflow.expressions import ExpressionScope
from compile_fix.workflow.jobs import MatrixJob, apply_input_defaults
from compile_fix.workflow.runner_log import RunnerLog, parse_tool_versions
from compile_fix.workflow.values import get_item, is_truthy, to_text

MAX_NESTING = 10
SHELLS = {"bash": "bash --noprofile --norc -eo pipefail {0}", "sh": "sh -e {0}", "python": "python3 {0}"}
PUBLISHING_PATTERN = re.compile(r"\b(upload|publish|deploy|codecov|coveralls|gh-release)", re.IGNORECASE)


@dataclass(frozen=True)
class EvaluatedStep:
    """A step that has no phase yet. If it could not be evaluated, it has a `note` and no script."""

    step: Step
    kinds: CommandKind
    step_index: int  # of the job's step that this one was expanded from
    note: str = ""

    @property
    def is_test_only(self) -> bool:
        return bool(self.kinds) and self.kinds in TEST_KINDS


@dataclass(frozen=True)
class StepFrame:
    """The job, or a composite action inside it."""

    scope: ExpressionScope
    defaults: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)  # from the steps that called the action
    results: dict[str, Any] = field(default_factory=dict)  # the `steps` context
    depth: int = 0
    is_downloaded: bool = False  # inside a downloaded action, whose steps are all set-up and must pass


class JobEvaluator:
    """Evaluates a job's steps as the runner would if each succeeded."""

    def __init__(
        self,
        matrix_job: MatrixJob,
        environment: Environment,
        run_step: StepRunner | None = None,
        reached_steps: Sequence[str] = (),
        log_text: str = "",
    ) -> None:
        self.matrix_job, self.root = matrix_job, environment.root
        self.run_step, self.reached_steps, self.log = run_step, reached_steps, RunnerLog(log_text)
        self.temp = environment.env.get("RUNNER_TEMP", DEFAULT_TEMP_DIRECTORY)
        self.workspace = self.root.removesuffix(f"/{matrix_job.checkout_options.path}") or "/"
        self.classifier = ScriptClassifier(matrix_job.tree, self.root)
        self.entries: list[EvaluatedStep] = []
        self.failed_step_index: int | None = None  # of the step that failed in CI
        self.step_index = 0
        self.executed_count = 0  # the number of entries that have run in the scratch sandbox
        self.env: dict[str, str] = {}
        self.path: tuple[str, ...] = ()
        self.download_steps: list[Step] = []
        self.action_output = ""  # what the actions printed and exported in the scratch sandbox
        self._evaluate_job()
        self._prepend_downloads_and_versions()

    def _evaluate_job(self) -> None:
        workflow, job = self.matrix_job.workflow, self.matrix_job.spec
        scope = add_runner_context(self.matrix_job.scope, self.matrix_job.labels, self.workspace, self.temp)
        for env in (get_item(job.container, "env"), workflow.env, job.env):
            self.env |= scope.expand_strings(env)
        scope = scope.add_contexts(env=self.env)
        defaults = scope.expand_strings(get_item(workflow.defaults, "run"))
        frame = StepFrame(scope, defaults | scope.expand_strings(get_item(job.defaults, "run")))
        failed_name = self.reached_steps[-1] if self.reached_steps else ""
        name_counts: Counter[str] = Counter()
        for self.step_index, spec in enumerate(job.steps):
            names = self._get_step_names(spec, frame)
            name_counts.update(names)
            if failed_name in names and name_counts[failed_name] == self.reached_steps.count(failed_name):
                self.failed_step_index = self.step_index
            self._evaluate_step(spec, frame)

    def _prepend_downloads_and_versions(self) -> None:
        """Like the runner, download every action before the first step."""
        log = self.log if self.reached_steps else RunnerLog()  # the log is the failed job's
        notes = log.compare_tool_versions(parse_tool_versions(self.action_output))
        self.entries[:0] = [
            *(EvaluatedStep(step, CommandKind.INSTALL, -1) for step in self.download_steps),
            *(EvaluatedStep(Step(script=""), CommandKind.NONE, -1, note) for note in notes),
        ]

    def _get_step_names(self, spec: StepSpec, frame: StepFrame) -> set[str]:
        """Return the names that the API may report for `spec`."""
        name = _get_display_name(spec)
        try:
            return {name, self._get_scope(frame).expand_text(name).strip().partition("\n")[0]}
        except InvalidInputError:
            return {name}

    def _get_scope(self, frame: StepFrame) -> ExpressionScope:
        return frame.scope.add_contexts(env=self.env | frame.env, steps=frame.results)

    def _evaluate_step(self, spec: StepSpec, frame: StepFrame) -> None:
        result: dict[str, Any] = {"outcome": "skipped", "conclusion": "skipped", "outputs": {}}
        try:
            frame = replace(frame, env=frame.env | self._get_scope(frame).expand_strings(spec.env))
            has_failed_in_ci = self.step_index == self.failed_step_index and not frame.depth
            if has_failed_in_ci or self._get_scope(frame).evaluate_condition(spec.if_):
                result |= {"outcome": "success", "conclusion": "success"}
                result |= self._evaluate_action(spec, frame) if spec.uses else self._evaluate_script(spec, frame)
        except InvalidInputError as error:
            self._add_skipped_step(f"Skipped the step '{_get_display_name(spec)}'. {error}")
        frame.results[spec.id] = result

    def _add_skipped_step(self, note: str, kinds: CommandKind = CommandKind.NEEDS_RUNNER) -> None:
        self.entries.append(EvaluatedStep(Step(script=""), kinds, self.step_index, note))

    def _evaluate_script(self, spec: StepSpec, frame: StepFrame) -> dict[str, Any]:
        step = self._create_step(spec, frame)
        kinds = self._classify_step(spec, step)
        if kinds & CommandKind.PUBLISH:
            self._add_skipped_step(f"Skipped the step '{step.name}', which publishes.", kinds)
            return {}
        if frame.is_downloaded:
            return self._run_action_step(step)
        exports = None if kinds & CommandKind.EXPORT else parse_static_exports(step.script, step.env)
        passed = True
        if exports is None and self.run_step and self._can_run_for_exports(kinds):
            exports, result = self._capture_exports(step)
            passed = not result.status
        self.entries.append(EvaluatedStep(step, kinds, self.step_index))
        if exports is None:
            self._add_skipped_step(f"The exports of the step '{step.name}' are unknown.")
            exports = Exports.parse_files()
        return self._apply_exports(exports, passed=passed)

    def _run_action_step(self, step: Step, *, is_javascript: bool = False) -> dict[str, Any]:
        """Run and record a set-up step of an action. Raise `ActionError` if it fails."""
        exports, result = self._capture_exports(step)
        if not step.continue_on_error:
            actions.raise_if_failed(result)
        if is_javascript:
            step = step.replace(script=step.script + actions.create_link_script(exports.path))
        self.entries.append(EvaluatedStep(step, CommandKind.INSTALL, self.step_index))
        self.action_output += "\n".join([result.output, *exports.path, ""])
        return self._apply_exports(exports, passed=not result.status)

    def _capture_exports(self, step: Step) -> tuple[Exports, CommandResult]:
        """Run the entries that have not run in the scratch sandbox, and then `step`, which is the next entry."""
        assert self.run_step
        pending, self.executed_count = self.entries[self.executed_count :], len(self.entries) + 1
        prerequisites = [entry.step for entry in pending if entry.step.script and not entry.is_test_only]
        return capture_exports(self.run_step, prerequisites, step)

    def _apply_exports(self, exports: Exports, *, passed: bool) -> dict[str, Any]:
        self.env |= exports.env
        self.path = exports.path + self.path
        return {"outputs": exports.outputs, "outcome": "success" if passed else "failure"}

    def _can_run_for_exports(self, kinds: CommandKind) -> bool:
        """Steps before the failed one succeeded in CI. If that is unknown, run nothing from the first compile on."""
        if self.reached_steps:
            return self.failed_step_index is None
        return not any(kind & COMPILE_KINDS for kind in (kinds, *(entry.kinds for entry in self.entries)))

    def _classify_step(self, spec: StepSpec, step: Step) -> CommandKind:
        kinds = self.classifier.classify_script(step.script, step.directory)
        if kinds & CommandKind.COMPILE:
            return kinds | CommandKind.TEST if "test" in spec.name.lower() else kinds
        if PUBLISHING_PATTERN.match(step.name):
            return kinds | CommandKind.PUBLISH
        return kinds | CommandKind.NEEDS_RUNNER if re.search(r"\bsecrets\.", f"{spec.run} {spec.env}") else kinds

    def _create_step(self, spec: StepSpec, frame: StepFrame) -> Step:
        scope = self._get_scope(frame)
        default_shell = frame.defaults.get("shell") or ("sh" if self.matrix_job.container else "bash -e {0}")
        directory = scope.expand_text(spec.working_directory) or frame.defaults.get("working-directory", "")
        directory = posixpath.normpath(posixpath.join(self.workspace, directory))
        is_inside_root = posixpath.commonpath([directory, self.root]) == self.root
        return Step(
            # The source already contains the submodules' files, over which git would refuse to clone.
            script=re.sub(r"\bgit submodule (?=update|init|sync)", r": \g<0>", scope.expand_text(spec.run)),
            name=scope.expand_text(_get_display_name(spec)),
            shell=_parse_shell(scope.expand_text(spec.shell) or default_shell),
            directory=posixpath.relpath(directory, self.root) if is_inside_root else directory,
            env=get_step_variables(scope),
            path=self.path,
            continue_on_error=is_truthy(scope.expand_value(spec.continue_on_error)),
        )

    def _evaluate_action(self, spec: StepSpec, frame: StepFrame) -> dict[str, Any]:
        """Evaluate the real action if it can run, and otherwise its substitute."""
        substitute = actions.load_substitutes().get(spec.action)
        is_publishing = PUBLISHING_PATTERN.search(spec.action)
        can_run = bool(self.run_step) and not is_publishing and self._can_run_for_exports(CommandKind.INSTALL)
        failure = ""
        if frame.depth < MAX_NESTING and (substitute is None or substitute.fallback):
            state = list(self.entries), dict(self.env), self.path, list(self.download_steps), self.action_output
            try:
                if (result := self._evaluate_real_action(spec, frame, can_run=can_run)) is not None:
                    return result
            except actions.ActionError as error:
                self.entries, self.env, self.path, self.download_steps, self.action_output = state
                self.executed_count = min(self.executed_count, len(self.entries))
                failure = f", which failed in the sandbox: {str(error).removesuffix('.')}"
        if substitute is None:
            kinds = CommandKind.PUBLISH if is_publishing else CommandKind.NEEDS_RUNNER
            self._add_skipped_step(f"Skipped the action {spec.uses}{failure}.", kinds)
            return {}
        if failure:
            self._add_skipped_step(f"Used a substitute for the action {spec.uses}{failure}.", CommandKind.NONE)
        return self._evaluate_action_spec(spec, frame, substitute, self.root)

    def _evaluate_real_action(self, spec: StepSpec, frame: StepFrame, *, can_run: bool) -> dict[str, Any] | None:
        """Return None if the action is unavailable. Without `can_run`, only local composite actions are available."""
        action, directory = None, posixpath.normpath(f"{self.workspace}/{spec.uses}")
        if spec.uses.startswith("./"):
            action = self._read_local_action(spec.uses)
        elif can_run and self.run_step and (commit := self.log.find_action_commit(spec.uses)):
            server_url = frame.scope.contexts["github"]["server_url"]
            action, directory, step = actions.download_action(spec.uses, commit, server_url, self.temp, self.run_step)
            self.download_steps += [] if step in self.download_steps else [step]
            frame = replace(frame, is_downloaded=True)
        if action and (action.runs.using == "composite" or (can_run and action.runs.using.startswith("node"))):
            return self._evaluate_action_spec(spec, frame, action, directory)
        return None

    def _evaluate_action_spec(
        self, spec: StepSpec, frame: StepFrame, action: ActionSpec, directory: str
    ) -> dict[str, Any]:
        scope = self._get_scope(frame)
        values = apply_input_defaults(action.inputs, scope.expand_mapping(spec.with_), scope)
        inputs = {name: to_text(value) for name, value in values.items()}
        scope = replace(scope, functions={**scope.functions, **actions.SUBSTITUTE_FUNCTIONS}).add_contexts(
            inputs=inputs,
            github=scope.contexts["github"] | {"action_path": directory, "action_ref": spec.uses.partition("@")[2]},
        )
        action_frame = replace(frame, scope=scope, defaults={}, results={}, depth=frame.depth + 1)
        if action.runs.using != "composite":
            step = self._create_step(spec, replace(frame, defaults={"shell": "sh"}))
            script = actions.create_node_script(action.runs, directory, inputs)
            return self._run_action_step(step.replace(script=script), is_javascript=True)
        start_index = len(self.entries)
        for inner_spec in action.runs.steps:
            self._evaluate_step(inner_spec, action_frame)
        if is_truthy(scope.expand_value(spec.continue_on_error)):
            self.entries[start_index:] = [
                replace(entry, step=entry.step.replace(continue_on_error=True)) for entry in self.entries[start_index:]
            ]
        outputs = {name: get_item(output, "value") for name, output in (action.outputs or {}).items()}
        return {"outputs": self._get_scope(action_frame).expand_strings(outputs)}

    def _read_local_action(self, uses: str) -> ActionSpec | None:
        action_directory = posixpath.relpath(f"{self.workspace}/{uses}", self.root)
        for name in ("action.yml", "action.yaml"):
            if (path := posixpath.normpath(f"{action_directory}/{name}")) in self.matrix_job.tree.files:
                return documents.read_document(self.matrix_job.tree, path, ActionSpec)
        return None


def _parse_shell(shell: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(SHELLS.get(shell, shell if "{0}" in shell else f"{shell} {{0}}")))
    except ValueError:
        raise InvalidInputError("Its `shell` has a quote that is not closed.") from None


def _get_display_name(spec: StepSpec) -> str:
    return spec.name or f"Run {spec.uses or spec.run.strip().partition('\n')[0].strip()}"
