"""An ordinary agent that offers open tasks to suitable idle agents.

    python examples/router.py [--once] [--patience SECONDS]

It has no special powers. It reads the board and the directory and sends letters, and whoever claims first
gets the task. An offer that is not taken up in time goes to the next best agent.
"""

import argparse
import time
from collections import defaultdict

from agentpost import AgentChannel, Colleague, Directory, Task, TaskBoard, blocking_locks

NAME = "router"


class Router:
    def __init__(self, patience: float) -> None:
        self.directory = Directory()
        self.directory.register(NAME, summary="Offers open tasks to idle agents.")
        self.board, self.channel = TaskBoard(NAME), AgentChannel(NAME)
        self.patience = patience
        self.offers: dict[str, dict[str, float]] = defaultdict(dict)
        """For each open task: to whom it was offered, and when."""

    def route(self) -> None:
        in_play = self.board.tasks(["open", "claimed"])
        unclaimed = [task for task in in_play if task.status == "open" and not task.assignee]
        self.offers = defaultdict(dict, {task.id: self.offers[task.id] for task in unclaimed})
        busy = {NAME, *(task.owner for task in in_play)}
        busy.update(name for task in unclaimed for name in self.considering(task))
        for task in filter(self.is_ready, unclaimed):
            # The directory ranks live agents by how well their profiles fit these words.
            for agent in self.directory.find(f"{task.kind} {task.title}"):
                if agent.name not in busy and self.can_take(agent, task):
                    self.offer(task, agent.name)
                    busy.add(agent.name)
                    break

    def considering(self, task: Task) -> list[str]:
        return [name for name, at in self.offers[task.id].items() if time.monotonic() - at < self.patience]

    def is_ready(self, task: Task) -> bool:
        return task.is_ready and not self.considering(task)

    def can_take(self, agent: Colleague, task: Task) -> bool:
        return (
            agent.presence.state == "idle"
            and not agent.presence.is_out_of_quota
            and "@" not in agent.name  # Another office cannot see this board.
            and agent.name not in (task.opener, task.reviewer, *self.offers[task.id])
            and not blocking_locks(task.areas, agent=agent.name)
        )

    def offer(self, task: Task, name: str) -> None:
        self.channel.message(
            name,
            f"This task fits you: {task.title}\n\nTake it with `agentpost task-claim {task.id}`.",
            subject=f"Offer: task {task.id}",
            metadata={"task": task.id},
            # A restarted router repeats no offer, while a reopened task is offered afresh.
            key=f"{task.id} {task.version} {name}",
        )
        self.offers[task.id][name] = time.monotonic()
        print(f"Offered {task.id} to {name}.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Offer open tasks to suitable idle agents.")
    parser.add_argument("--once", action="store_true", help="make one round of offers, and exit")
    parser.add_argument("--patience", type=float, default=300, help="seconds until the next agent is asked")
    options = parser.parse_args()

    router = Router(options.patience)
    router.route()
    while not options.once:
        time.sleep(1)
        router.route()


if __name__ == "__main__":
    main()
