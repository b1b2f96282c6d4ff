"""Which batches wait for an outside trainer, folded from the checkpoint stream."""

from .gateway import Event, Gateway


class Inbox:
    """It stores nothing: the stream is short and never expires, so a restart reads it again."""

    def __init__(self, gateway: Gateway, policy: str | None) -> None:
        self._gateway = gateway
        self._policy = policy
        self._cursor = ""
        self._open: dict[str, Event] = {}
        self._halted: set[str] = set()
        self._taken: set[str] = set()
        self._is_behind = True

    def take(self) -> Event | None:
        """A `batch_sealed` that has no answer, or None after a short wait for one."""
        wait = not self._is_behind and not self._waiting()
        page = self._gateway.read_events(self._cursor, self._policy, wait)
        for event in page["records"]:
            self._fold(event)
        self._cursor, self._is_behind = page["cursor"], page["more"]
        # A batch's answer may lie on a later page.
        if self._is_behind or not (waiting := self._waiting()):
            return None
        self._taken.add(waiting[0])
        return self._open[waiting[0]]

    def _waiting(self) -> list[str]:
        return [policy for policy in self._open if policy not in self._taken | self._halted]

    def _fold(self, event: Event) -> None:
        policy = event["policy"]
        match event:
            case {"type": "batch_sealed", "trainer": "external"}:
                self._open[policy] = event
                self._taken.discard(policy)
            case {"type": "checkpoint_published" | "training_failed", "batch_id": batch_id}:
                if self._open.get(policy, {}).get("batch_id") == batch_id:
                    del self._open[policy]
            case {"type": "training_halted"}:
                self._halted.add(policy)
            case {"type": "operator_requested", "action": "resume"}:
                self._halted.discard(policy)
                self._taken.discard(policy)
