"""The model stages of `build`: Instruction Extractor, self-fix, Website Search, then Multi-Agent Discussion."""

from contextlib import suppress
from dataclasses import replace

from compile_fix.agent import Agent, render_prompt, tools
from compile_fix.agent.discussion import TrialResult, run_discussion
from compile_fix.agent.search import search_for_advice
from compile_fix.errors import AgentStoppedError
from compile_fix.navigator.attempts import RecipeRunner
from compile_fix.navigator.instructions import extract_plan, format_file_outline, select_instruction_files
from compile_fix.navigator.plan import BuildPlan

MAX_SELF_FIXES = 3
SELF_FIX_BUDGET_FRACTION = 2 / 3  # the remainder is reserved for the search and the discussion
MAX_RECENT_ATTEMPTS = 2  # in a prompt, in addition to the best attempt


def request_recipes(runner: RecipeRunner, start: str) -> str:
    """Run the model's recipes until one builds. Return the model's reason if it gives up, else "".

    Raise `AgentStoppedError` when a budget is exhausted.
    """
    session, tree = runner.session, runner.tree
    guides = select_instruction_files(session, tree, start)
    if (plan := extract_plan(session, tree, guides)) and _run_plan(runner, plan).ok:
        return ""
    outline = format_file_outline(tree)

    def format_status() -> str:
        attempts = runner.attempts[-MAX_RECENT_ATTEMPTS:]
        if (best := runner.best_attempt) and best not in attempts:
            attempts.insert(0, best)
        return render_prompt("builder", outline=outline, guides=guides, start=start, attempts=attempts)

    agent = None if "self-fix" in session.settings.without else _SelfFixAgent(runner, format_status())
    if agent and agent.revise_recipe(MAX_SELF_FIXES, SELF_FIX_BUDGET_FRACTION):
        return agent.give_up_reason
    advice = search_for_advice(session, runner.source, runner.attempts[-1].build.diagnostics if runner.attempts else ())
    advice = advice and f"A web search suggests:\n{advice}"
    if agent and advice and agent.revise_recipe(1, 1.0, advice):
        return agent.give_up_reason
    problem = "\n\n".join(filter(None, [format_status(), advice, render_prompt("plan-rules")]))
    run_discussion(session, problem, BuildPlan, lambda plan: _run_plan(runner, plan))
    return ""


class _SelfFixAgent:
    """Revises the recipe in the episode's main transcript."""

    def __init__(self, runner: RecipeRunner, prompt: str) -> None:
        session = runner.session
        shell = replace(
            tools.create_shell_tool(runner.base_workspace),
            run=lambda call: tools.create_shell_tool(runner.get_latest_workspace()).run(call),
        )
        self._agent = Agent(session, "builder", tools=[shell], transcript=session.episode.main_transcript)
        self._runner, self._next_prompt = runner, prompt
        self.give_up_reason = ""

    def revise_recipe(self, max_attempts: int, budget_fraction: float, advice: str = "") -> bool:
        """Return True if a recipe built, or if the model reported that none can."""
        self._agent.budget_fraction = budget_fraction
        with suppress(AgentStoppedError):  # later stages may still succeed
            for _ in range(max_attempts):
                plan = self._agent.request_answer(f"{self._next_prompt}\n\n{advice}".strip(), BuildPlan)
                if not plan.commands:
                    self.give_up_reason = plan.reason
                    return True
                if (trial := _run_plan(self._runner, plan)).ok:
                    return True
                self._next_prompt = trial.report
        return False


def _run_plan(runner: RecipeRunner, plan: BuildPlan) -> TrialResult:
    if not plan.commands:
        return TrialResult(False, "The plan has no commands.")
    attempt = runner.run_recipe(plan.create_recipe(runner.environment))
    return TrialResult(attempt.is_built, attempt.report)
