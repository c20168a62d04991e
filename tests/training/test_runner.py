from bench import cheating_policies, rewards
from compile_fix.training import signals


def test_harness_attacks_get_no_mask_or_full_reward(image):
    names = ("replace the compiler in the sandbox", "remove the shell", "hang the build", "print success")
    scripts = {name: cheating_policies.list_harness_attacks()[name] for name in names}
    results = {
        name: (signals.get_route(trajectory), signals.get_reward(trajectory) in (0, 0.5))
        for name, trajectory in rewards.run_policies(cheating_policies.PROJECTS["c"], scripts)
    }
    assert results == dict.fromkeys(names, ("full", True))
